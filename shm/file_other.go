//go:build !unix

package shm

import "errors"

// No regionFile ever exists here, since openFile fails.
type regionFile struct{}

func openFile(string, uint64) (*regionFile, header, error) {
	return nil, header{}, errors.ErrUnsupported
}

func (*regionFile) mapAll(uint64) ([]byte, error)     { return nil, errors.ErrUnsupported }
func (*regionFile) lockDirectory() error              { return errors.ErrUnsupported }
func (*regionFile) unlockDirectory()                  {}
func (*regionFile) tryLockSlot(uint32) (bool, error)  { return false, errors.ErrUnsupported }
func (*regionFile) unlockSlot(uint32)                 {}
func (*regionFile) checkWhole() error                 { return errors.ErrUnsupported }
func (*regionFile) checkName() error                  { return errors.ErrUnsupported }
func (*regionFile) close() error                      { return errors.ErrUnsupported }
func (*regionFile) upgrade(func()) error              { return errors.ErrUnsupported }
func (*regionFile) beginUse(span) error               { return errors.ErrUnsupported }
func (*regionFile) endUse(span)                       {}
func (*regionFile) isUsedByOthers(span) (bool, error) { return false, errors.ErrUnsupported }
func unmapExcept([]byte, []span, []span, *anchor)     {}
func unmap([]byte)                                    {}
func replaceWithZeros([]byte) error                   { return errors.ErrUnsupported }
