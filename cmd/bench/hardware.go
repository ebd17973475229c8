package main

import (
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"strconv"
	"strings"
)

// hardware names as much of the machine as its system tells.
func hardware() string {
	var processor string
	var memory float64 // bytes
	switch runtime.GOOS {
	case "linux":
		processor = procField("/proc/cpuinfo", "model name")
		kib, _ := strconv.ParseFloat(strings.TrimSuffix(procField("/proc/meminfo", "MemTotal"), " kB"), 64)
		memory = kib * 1024
	case "darwin":
		printed, _ := exec.Command("sysctl", "-n", "hw.memsize", "machdep.cpu.brand_string").Output()
		size, name, _ := strings.Cut(strings.TrimSpace(string(printed)), "\n")
		memory, _ = strconv.ParseFloat(size, 64)
		processor = name
	}
	text := strings.TrimSpace(fmt.Sprintf("%d cores %s", runtime.NumCPU(), processor))
	if memory > 0 {
		text += fmt.Sprintf(", %.0f GiB", memory/(1<<30))
	}
	return text + ", " + runtime.GOOS + "/" + runtime.GOARCH
}

func procField(path, name string) string {
	text, _ := os.ReadFile(path)
	if match := regexp.MustCompile(`(?m)^` + name + `\s*:\s*(.*)$`).FindSubmatch(text); match != nil {
		return string(match[1])
	}
	return ""
}
