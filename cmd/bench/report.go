package main

import (
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"
)

// report returns a Markdown table of the times, and what they were measured on.
func report(tools []tool, timings []timing, runs int) string {
	rows := [][]string{{"case", "step", "xform"}}
	for _, t := range tools[1:] {
		rows[0] = append(rows[0], t.name, t.name+" / xform")
	}
	rows = append(rows, strings.Fields(strings.Repeat("--- ", len(rows[0]))))
	var notes strings.Builder
	for _, t := range timings {
		row := []string{t.workload + ", " + t.size, t.step.name, formatTime(t.median(0))}
		for i := 1; i < len(tools); i++ {
			row = append(row, formatTime(t.median(i)), formatRatio(t.median(i), t.median(0)))
		}
		rows = append(rows, row)
		for _, other := range timings {
			if other.workload == t.workload && other.step.name == t.step.versus {
				fmt.Fprintf(&notes, "- xform's %s / its %s: %s\n", other.step.name, t.step.name, formatRatio(other.median(0), t.median(0)))
			}
		}
	}
	var out strings.Builder
	table := tabwriter.NewWriter(&out, 0, 0, 1, ' ', 0)
	for _, row := range rows {
		_, _ = fmt.Fprintf(table, "| %s\t|\n", strings.Join(row, "\t| ")) // a Builder never fails
	}
	_ = table.Flush()
	fmt.Fprintf(&out, "\n%s", notes.String())
	if len(tools) > 1 {
		out.WriteString("- After each build above, all tools' relations were equal in columns, types and rows.\n")
	}
	fmt.Fprintf(&out, "- Wall time, median of %d, on %s.\n", runs, hardware())
	for _, t := range tools {
		fmt.Fprintf(&out, "- %s\n", strings.Join(strings.Fields(t.version), " "))
	}
	return out.String()
}

func formatTime(d time.Duration) string {
	switch {
	case d == 0:
		return "-"
	case d < time.Second:
		return fmt.Sprintf("%d ms", d.Milliseconds())
	default:
		return fmt.Sprintf("%.2f s", d.Seconds())
	}
}

func formatRatio(other, own time.Duration) string {
	if other == 0 {
		return "-"
	}
	return fmt.Sprintf("%.1fx", other.Seconds()/own.Seconds())
}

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
