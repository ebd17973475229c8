package review

import (
	"encoding/xml"
	"fmt"
	"strings"

	"xform/compiler/graph"
)

type junitSuite struct {
	XMLName  xml.Name    `xml:"testsuite"`
	Name     string      `xml:"name,attr"`
	Tests    int         `xml:"tests,attr"`
	Failures int         `xml:"failures,attr"`
	Errors   int         `xml:"errors,attr"`
	Skipped  int         `xml:"skipped,attr"`
	Cases    []junitCase `xml:"testcase"`
}

type junitCase struct {
	Class   string        `xml:"classname,attr"`
	Name    string        `xml:"name,attr"`
	File    string        `xml:"file,attr,omitempty"`
	Time    string        `xml:"time,attr"`
	Failure *junitProblem `xml:"failure"`
	Error   *junitProblem `xml:"error"`
	Skipped *junitProblem `xml:"skipped"`
	Output  string        `xml:"system-out,omitempty"`
}

type junitProblem struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

// JUnit returns the results as JUnit XML. It holds no rows.
func (r *Review) JUnit() ([]byte, error) {
	suite := junitSuite{Name: "xform ci"}
	for _, f := range r.findings() {
		c := junitCase{Class: f.kind, Name: f.name, Time: fmt.Sprintf("%.3f", f.seconds)}
		if f.pos.InUserFile() {
			c.File = r.Prefix + f.pos.File.Path
		}
		first, _, _ := strings.Cut(f.text, "\n")
		switch problem := (&junitProblem{Message: first, Text: f.text}); {
		case f.status == graph.Fail:
			c.Failure = problem
			suite.Failures++
		case f.status.Failed():
			c.Error = problem
			suite.Errors++
		case f.status == graph.Skipped:
			c.Skipped = problem
			suite.Skipped++
		case f.status == graph.Warn:
			c.Output = "warning: " + f.text
		}
		suite.Cases = append(suite.Cases, c)
	}
	suite.Tests = len(suite.Cases)
	body, err := xml.MarshalIndent(struct {
		XMLName xml.Name `xml:"testsuites"`
		Suite   junitSuite
	}{Suite: suite}, "", "  ")
	return append(append([]byte(xml.Header), body...), '\n'), err
}
