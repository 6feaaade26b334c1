// Package notice has what the tools tell a user beside their verdicts: steps, warnings, and the notes on rows and
// locks. A notice is facts alone, and package render words it.
package notice

import "time"

// A Notice has the fields that its kind names.
type Notice struct {
	Kind       Kind
	Name       string // of a benchmark, unless the kind says otherwise
	Place      string // a package, a folder or a position in the source
	Names      []string
	Detail     string // what a program or an input said
	Count, Of  int
	Time, Base time.Duration // Base is the same on the old side
	Change     Change
	Cause      *Notice
}

// A Change is what the new side of a race has, and the old one has not. The zero value is the working tree.
type Change struct {
	Swaps   []Swap
	Setting string   // a value of SPINWRIGHT
	Padded  []string // fields
}

// A Swap gives a lock another type.
type Swap struct {
	Lock     string // "" if only something such as a parameter has the type
	With     int    // other locks that must change with it
	From, To string
}

// A Kind says what a notice is of.
type Kind int

// The steps of a command.
const (
	BuildingBoth Kind = iota // Name is the base's commit, and Count the seed
	Counting                 // the instructions of Count benchmarks, for at most Time
	Profiling                // Count benchmarks, for Time
	FindingLocks
	BuildingBenchmarks
	BuildingTests
	Ranking          // Count locks by Of benchmarks
	Racing           // Change on Count benchmarks, or under the load if that is zero
	Confirming       // likewise
	LookingForLoss   // likewise
	Testing          // with Count locks swapped
	Shaking          // the tests Count times, or for Time if that is zero, with the seed Of
	TestingSwap      // Change, in Count packages
	BuildingProgram  // Place
	BuildingRecorder // likewise
	RunningLoad      // for the first time
	Still            // at the step Detail after Time, with Count of Of seconds measured
	RecordingHolds   // of Count locks

	// Warnings of an input or a build.

	Unreadable // Detail
	OneCPUUnnamed
	NoCPUNamed
	NotLent          // files that git ignores, to the base: Detail
	OutsideWorkspace // the module in Place is not in the workspace Name
	OtherModule      // in Place, has benchmarks that are left out
	OldLinker        // Name is the toolchain
	Unbuilt          // the package Place: Detail
	NoValgrind
	NoCountUnderExec

	// Remarks, which are part of a comparison's report.

	StartUp  // of the package Place takes Time and Count bytes more, mostly in the package Name
	Loosened // the settings Names, in the file Place
	Unused   // the rule Detail of the flag Name matches no row
	Worded   // Detail is one that was stored as text

	// Warnings of a race.

	Failed       // Name of Place, which is left out: Detail
	FailedOnBase // Name of Place: Detail, and Names of ignored source files that may be the cause
	FailedNow    // likewise, with Change
	FailedOnce   // Name of Place, on the side Names[0] and in the layout Of of the seed Count: Detail
	NeverRan     // Names
	NotListed    // some benchmarks of Place, for lack of time
	LeftOut      // Name of Place did not end in Time
	NotProfiled  // Name of Place: Detail
	NothingGrew  // in the profiles of Name

	// Notes on a row.

	TooFewSamples
	DifferentMachines
	ControlMoved
	NoLoss      // a regression is ruled out, and a gain is not
	NoDirection // of the unit Name
	SkippedIn   // the input Name
	SkippedOnBase
	SkippedNow
	FailsOnBase
	FailsNow   // with Change
	SlowOnBase // it did not end in Time
	SlowNow    // likewise
	HangsNow   // likewise, and takes Base on the base
	DoesNotFit // its samples need Time
	NoSample
	NameChanges
	NameBelowChanges
	Rounding
	Overhead
	Slope // is judged, since each call has a fixed cost of Time
	OneP  // contention was not counted

	// Why a benchmark goes by time alone.

	CountWavers
	Waits
	LongIteration // over Time
	StopsTimer
	CountFailed // Detail
	NoTimeToCount

	// Warnings of probe try.

	FewProfiled     // Count of Of benchmarks
	FewRaced        // likewise
	Unchecked       // Count benchmarks, on which the advice was not confirmed
	NoPatch         // in the file Name
	UnseenFiles     // Names
	RaisesGoLine    // of the module Place, from Names[0] to Names[1]
	TestsStopped    // Names of Place, which are stuck
	TestsSlow       // Names of Place did not end in Time, and Detail is where they were
	FailsWhenShaken // Name of Place: Detail
	SlowWhenShaken  // the tests of Place, in Time
	NotWatched      // the lock Name, or one with none, at Place, for a Cause
	OtherLibrary
	IdleRule        // Name, of --ignore
	TestFailed      // Name of Place: Detail
	TestsTimedOut   // of Place
	MoreTestsFailed // Count
	TestsUnfinished // with Change, in Time
	NoCoverage
	NewerToolchain // Name, with which the type checker here says Detail
	EmptyProfile   // in the file Name
	Unplaced       // Count percent of the waiting for locks, in the functions Names
	NoCPUProfile   // since the load failed with one
	LoadTooSlow    // it takes Time, and a race needs Base
	Generated      // the files Names, which the swaps change
	KeepsLanguage  // in the files Names
	NotWritten     // the file Name, since no lock was held

	// Cures for a hot spot that is not a lock of the module's own. Of the first five, a later one says more about a variable.

	WriteLessOften
	UseCounter
	TakeInBatches
	UseFloatCounter
	UseRCU
	PadFields // Names
	PadElements
	UseBounded
	AvoidDependency   // whose lock the function Name takes, below Place
	AvoidForeignWrite // likewise, for an atomic

	// Why a lock's type cannot change.

	WouldNotCompile // Detail, at Place if that is known
	CrossesModules  // Names, as the type Name
	DefinesType     // at Place
	HidesMethod     // Name, which is at Place
	Inspected       // at Place, with the function Name
	Asserted        // at Place, to be the type Name
	FailsTest       // Name of Place: Detail

	// Kinds is the number of them.
	Kinds
)
