package host

import (
	"debug/pe"
	"fmt"
	"os"
	"runtime"

	"golang.org/x/sys/windows"
)

func emulated() bool {
	var process, native uint16
	err := windows.IsWow64Process2(windows.CurrentProcess(), &process, &native)
	return err == nil && native == pe.IMAGE_FILE_MACHINE_ARM64 && runtime.GOARCH != "arm64"
}

func kernel() string {
	v := windows.RtlGetVersion()
	return fmt.Sprintf("%d.%d.%d", v.MajorVersion, v.MinorVersion, v.BuildNumber)
}

func brand() string { return os.Getenv("PROCESSOR_IDENTIFIER") }
