// Package knobs holds the library's settings. SPINWRIGHT wins over a profile,
// and a profile over the defaults. Only slow paths and constructors read them.
package knobs

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/spinwright/spinwright/internal/raw"
	"github.com/spinwright/spinwright/internal/sys/cpufeat"
)

// Values is one complete set of settings.
type Values struct {
	raw.Pair
	WALReserve string // one of Reservations
	WALLocks   int
}

// MaxWALLocks bounds wal.locks.
const MaxWALLocks = 256

// Reservations lists the ways in which a log can reserve space.
var Reservations = []string{"spinlock", "header", "table", "cas128"}

// Defaults returns the built-in settings.
func Defaults() Values {
	return Values{Pair: raw.Pair{Acquire: raw.TTAS, Delay: raw.DefaultDelay}, WALReserve: "spinlock", WALLocks: 8}
}

// ErrUnknown marks a setting that this version does not have, and
// ErrUnsupported a value that this CPU or build cannot run.
var (
	ErrUnknown     = errors.New("unknown setting")
	ErrUnsupported = errors.New("not supported by this CPU or build")
)

// Set changes one setting, or says why it cannot.
func (v *Values) Set(key, value string) error {
	switch key {
	case "delay":
		i, err := choose(raw.DelayNames[:], value)
		if err != nil {
			return err
		}
		if !raw.Delay(i).Supported() {
			return ErrUnsupported
		}
		v.Delay = raw.Delay(i)
	case "acquire":
		i, err := choose(raw.AcquireNames[:], value)
		if err != nil {
			return err
		}
		v.Acquire = raw.Acquire(i)
	case "wal.reserve":
		if _, err := choose(Reservations, value); err != nil {
			return err
		}
		v.WALReserve = value
	case "wal.locks":
		n, err := strconv.Atoi(value)
		if err != nil || n < 1 || n > MaxWALLocks {
			return fmt.Errorf("want a number from 1 to %d", MaxWALLocks)
		}
		v.WALLocks = n
	default:
		return fmt.Errorf("%w; want delay, acquire, wal.reserve, wal.locks or cpu.NAME", ErrUnknown)
	}
	return nil
}

func choose(names []string, value string) (int, error) {
	if i := slices.Index(names, value); i >= 0 {
		return i, nil
	}
	return 0, fmt.Errorf("want one of %s", strings.Join(names, ", "))
}

var (
	current atomic.Pointer[Values]

	// The valid part of SPINWRIGHT.
	env = load()
)

func load() map[string]string {
	settings, problems := parse(os.Getenv("SPINWRIGHT"))
	for _, p := range problems {
		fmt.Fprintln(os.Stderr, "spinwright: ignoring", p)
	}
	v := over(Defaults(), settings)
	current.Store(&v)
	return settings
}

// Check says what is wrong with a value of SPINWRIGHT.
func Check(text string) error {
	settings, problems := parse(text)
	switch {
	case len(problems) > 0:
		return problems[0]
	case len(settings) == 0:
		return errors.New("it sets nothing")
	}
	return nil
}

func parse(text string) (settings map[string]string, problems []error) {
	settings = map[string]string{}
	for field := range strings.SplitSeq(text, ",") {
		if field = strings.TrimSpace(field); field == "" {
			continue
		}
		key, value, _ := strings.Cut(field, "=")
		key, value = strings.TrimSpace(key), strings.TrimSpace(value)
		var err error
		if name, ok := strings.CutPrefix(key, "cpu."); !ok {
			err = new(Values).Set(key, value)
		} else if _, err = choose(cpufeat.Names, name); err == nil {
			_, err = choose([]string{"off", "on"}, value)
		}
		if err != nil {
			problems = append(problems, fmt.Errorf("%q in SPINWRIGHT: %w", field, err))
			continue
		}
		settings[key] = value
	}
	return settings, problems
}

func over(v Values, settings map[string]string) Values {
	for key, value := range settings {
		_ = v.Set(key, value) // parse has checked them; cpu.NAME is package cpufeat's
	}
	return v
}

// Get returns the settings in force. The caller must not change them.
func Get() *Values { return current.Load() }

// UseProfile puts v in force, except where SPINWRIGHT says otherwise.
func UseProfile(v Values) { Force(over(v, env)) }

// Force puts v in force whatever SPINWRIGHT says, for measuring.
func Force(v Values) (restore func()) {
	old := current.Swap(&v)
	return func() { current.Store(old) }
}

// String returns the settings in force in SPINWRIGHT's syntax.
func String() string {
	v := Get()
	s := fmt.Sprintf("delay=%s,acquire=%s,wal.reserve=%s,wal.locks=%d",
		raw.DelayNames[v.Delay], raw.AcquireNames[v.Acquire], v.WALReserve, v.WALLocks)
	for _, key := range slices.Sorted(maps.Keys(env)) {
		if strings.HasPrefix(key, "cpu.") && env[key] == "off" {
			s += "," + key + "=off"
		}
	}
	return s
}
