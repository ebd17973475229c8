package review

import (
	"fmt"
	"path"
	"strings"

	"xform/compiler/graph"
)

// Annotations returns a command of GitHub Actions for each failure and warning, which shows it
// beside its line in the pull request.
func (r *Review) Annotations() (lines []string) {
	message := strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A")
	property := strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A", ":", "%3A", ",", "%2C")
	for _, f := range r.findings() {
		level := "error"
		if f.status == graph.Warn {
			level = "warning"
		} else if !f.status.Failed() {
			continue
		}
		place := ""
		if f.pos.InUserFile() {
			line, column := f.pos.LineColumn()
			place = fmt.Sprintf("file=%s,line=%d,col=%d,", property.Replace(path.Join(r.Prefix, f.pos.File.Path)), line, column)
		}
		lines = append(lines, fmt.Sprintf("::%s %stitle=%s::%s", level, place, property.Replace(f.name), message.Replace(f.text)))
	}
	return lines
}
