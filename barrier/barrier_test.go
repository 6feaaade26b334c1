package barrier

import (
	"runtime"
	"sync/atomic"
	"testing"

	"github.com/spinwright/spinwright/internal/sys/fence"
	"github.com/spinwright/spinwright/internal/sys/race"
	"github.com/spinwright/spinwright/internal/test/testkit"
)

// Whether the fences order anything is tested by the litmus tests in internal/probe/selfcheck.

func TestNoAllocs(t *testing.T) {
	Heavy()
	testkit.NoAllocs(t, func() {
		Compiler()
		Read()
		Write()
		Release()
		Full()
		Light()
		Heavy()
	})
}

func TestLightFollowsTheOS(t *testing.T) {
	testkit.Parallel(t, 8, func(int) { Light(); Heavy() })
	if want := !race.Enabled && fence.Available(); (atomic.LoadUint32(&asymmetric) == 1) != want {
		t.Errorf("on %s Light is cheap: %v, want %v", runtime.GOOS, !want, want)
	}
}

func TestRefusalMakesLightAFullFence(t *testing.T) {
	Heavy()
	defer atomic.StoreUint32(&asymmetric, atomic.LoadUint32(&asymmetric))
	becomeSymmetric()
	if Heavy(); atomic.LoadUint32(&asymmetric) != 0 {
		t.Error("Light went back to relying on the OS")
	}
}
