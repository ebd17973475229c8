package landing

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"xform/materialize/storage"
)

// item is a file as it was when it was read. Progress keeps it as text: its time, its size with
// its print, its tag and its name.
type item struct {
	time, tag, print string
	size             int64
}

const timeDigits = 19

func (f *file) item() item {
	it := item{time: fmt.Sprintf("%0*d", timeDigits, max(0, f.Modified.UnixNano())), size: f.Size}
	if storage.IsURL(f.location) { // this tells two objects of one size and second apart
		it.tag = strings.Join(strings.Fields(f.Version), "")
	}
	return it
}

// isOf reports whether the file had this time, without the cost of spelling it.
func (it item) isOf(modified time.Time) bool {
	nanos, err := strconv.ParseInt(it.time, 10, 64)
	return err == nil && nanos == max(0, modified.UnixNano())
}

func (it item) text(name string) string {
	return fmt.Sprintf("%s %d:%s %s %s", it.time, it.size, it.print, it.tag, itemName(name))
}

// itemName is a name as valid text. No name below a folder starts with a slash.
func itemName(name string) string {
	if utf8.ValidString(name) {
		return name
	}
	return "/" + strconv.Quote(name)
}

func splitItem(text string) (size, tag, name string) {
	size, rest, _ := strings.Cut(text[min(len(text), timeDigits+1):], " ")
	tag, name, _ = strings.Cut(rest, " ")
	return size, tag, name
}

func parseItem(text string) item {
	size, tag, _ := splitItem(text)
	it := item{time: text[:min(len(text), timeDigits)], tag: tag}
	size, it.print, _ = strings.Cut(size, ":")
	it.size, _ = strconv.ParseInt(size, 10, 64) // a damaged item matches no file
	return it
}

// indexItems returns the newest item of each name, and the older ones of the names that have several.
func indexItems(items []string) (read map[string]string, older map[string][]string) {
	read, older = make(map[string]string, len(items)), map[string][]string{}
	for _, text := range items {
		_, _, name := splitItem(text)
		read[name] = text
	}
	if len(read) == len(items) {
		return read, older
	}
	for _, text := range items {
		if _, _, name := splitItem(text); read[name] != text {
			older[name], read[name] = append(older[name], min(text, read[name])), max(text, read[name])
		}
	}
	return read, older
}

// To ask the size of every file on a disk costs several times the listing. So in a large folder, a
// build that comes soon after one that did asks only about the newest files.
const (
	largeFolder  = 20_000
	watchedFiles = 2000
	sweepLife    = 10 * time.Minute
)

// sweep is when every file that had been read was last checked, and how many those were.
type sweep struct {
	At    time.Time `json:"at"`
	Files int       `json:"files"`
}

// watchedFrom returns the time, as items spell it, from which they are checked now. "" takes all.
func (last sweep) watchedFrom(items []string, now time.Time) string {
	const samples = 1000
	if age := now.Sub(last.At); len(items) <= largeFolder || age < 0 || age > sweepLife || len(items)-last.Files > watchedFiles/2 {
		return ""
	}
	times := make([]string, samples)
	for i := range times {
		times[i] = items[i*len(items)/samples]
	}
	slices.Sort(times)
	return times[samples-1-watchedFiles*samples/len(items)]
}
