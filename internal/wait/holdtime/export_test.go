//go:build lockprofile

package holdtime

const MostStacks = mostStacks

var Charge = charge
