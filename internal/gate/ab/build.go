package ab

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"

	"github.com/spinwright/spinwright/internal/gate/checkout"
	"github.com/spinwright/spinwright/internal/gate/gobuild"
	"github.com/spinwright/spinwright/internal/gate/race"
	"github.com/spinwright/spinwright/internal/gate/shard"
	"github.com/spinwright/spinwright/internal/gate/touch"
	"github.com/spinwright/spinwright/internal/notice"
)

// A build is the plain binaries of this shard's packages, and what differs between their sides.
type build struct {
	race.Binaries
	parts   []race.Part
	diff    touch.Diff
	codes   map[*gobuild.Pair]touch.Code
	subject shard.Subject
	notices []notice.Notice
}

func (o Options) patterns() []string {
	if len(o.Packages) == 0 {
		return []string{"./..."}
	}
	return o.Packages
}

func (o Options) build(ctx context.Context, builder *gobuild.Builder, trees [gobuild.Sides]*checkout.Tree) (b build, err error) {
	base := trees[gobuild.Old]
	pairs, found, err := o.find(ctx, builder, trees)
	if err != nil {
		return b, err
	}
	b.Builder, b.diff = builder, touch.Diff{Base: base, Files: base.Changes()}
	b.subject = shard.Subject{Edits: base.Digest(b.diff.Files), Bench: builder.Bench, TestFlags: o.TestFlags}
	b.subject.Base, b.subject.Head = base.Commits()
	b.parts, b.subject.Functions = o.share(pairs)
	for _, p := range b.parts {
		b.Pairs = append(b.Pairs, p.Pair)
	}
	linked, err := builder.Link(ctx, b.Pairs)
	if b.notices = append(found, linked...); err == nil {
		b.codes, err = b.diff.Compare(ctx, builder, b.Pairs)
	}
	return b, err
}

func (o Options) find(ctx context.Context, builder *gobuild.Builder, trees [gobuild.Sides]*checkout.Tree) ([]*gobuild.Pair, []notice.Notice, error) {
	after, notices, err := builder.Find(ctx, trees[gobuild.New], o.patterns())
	if err != nil {
		return nil, nil, err
	}
	before, _, baseErr := builder.Find(ctx, trees[gobuild.Old], o.patterns())
	if errors.Is(baseErr, gobuild.ErrWrongTree) {
		return nil, nil, baseErr
	}
	pairs := gobuild.Match(before, after)
	for _, p := range pairs {
		if baseErr != nil && p.Sides[gobuild.Old] == nil { // the change may be what mends it
			p.Sides[gobuild.Old] = &gobuild.Package{Err: baseErr}
		}
	}
	return pairs, notices, nil
}

// share deals out the benchmark functions, and returns this shard's. The digest is of them all.
func (o Options) share(pairs []*gobuild.Pair) (parts []race.Part, digest string) {
	hash, place := sha256.New(), 0
	for _, p := range pairs {
		part := race.Whole(p)
		fmt.Fprintln(hash, p.Path, part.Functions)
		part.Functions = slices.DeleteFunc(part.Functions, func(string) bool {
			place++
			return !o.Shard.Has(place - 1)
		})
		if len(part.Functions) > 0 {
			parts = append(parts, part)
		}
	}
	return parts, fmt.Sprintf("%x", hash.Sum(nil))
}
