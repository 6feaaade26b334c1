package try

import (
	"errors"
	"fmt"
	"math"

	"github.com/spinwright/spinwright/internal/notice"
	"github.com/spinwright/spinwright/internal/try/heat"
)

// readProfiles comes before anything slow, so that a wrong file is refused at once.
func (s *session) readProfiles() error {
	var empty []notice.Notice
	for _, name := range s.Profiles {
		p, err := heat.ReadFile(name)
		if err != nil {
			return fmt.Errorf("--pprof: %w", err)
		}
		if s.profiles = append(s.profiles, p); len(p.Sample) == 0 {
			empty = append(empty, notice.Notice{Kind: notice.EmptyProfile, Name: name})
		}
	}
	if len(empty) > 0 && len(empty) == len(s.Profiles) {
		return errors.New("--pprof: no profile has a sample; a program records waits only after runtime.SetMutexProfileFraction or SetBlockProfileRate")
	}
	s.warn(empty...)
	return nil
}

// placeProfiles returns the ranking by the user's profiles.
func (s *session) placeProfiles() (ranking, error) {
	e := heat.New(s.program)
	for i, p := range s.profiles {
		if err := e.AddForeign(p); err != nil {
			return nil, fmt.Errorf("--pprof: %s: %w", s.Profiles[i], err)
		}
	}
	const worthAWord = 0.01
	if functions, part := e.Unplaced(); part >= worthAWord {
		s.warn(notice.Notice{Kind: notice.Unplaced, Names: functions, Count: int(math.Round(100 * part))})
	}
	return ranking{{Evidence: e, heat: e.Heat(false)}}, nil
}
