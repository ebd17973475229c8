package state

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"xform/compiler/diag"
)

// Fresher returns the IDs of the sources whose newest row is later in the sources.json of the
// folder now than in that of the folder earlier, or that only the former has.
func Fresher(earlier, now string) (map[string]bool, error) {
	before, err := readLoadTimes(earlier)
	if err != nil {
		return nil, err
	}
	after, err := readLoadTimes(now)
	fresher := map[string]bool{}
	for id, loaded := range after {
		previous, known := before[id]
		fresher[id] = !known || loaded.After(previous)
	}
	return fresher, err
}

// readLoadTimes leaves out the sources whose check could not run.
func readLoadTimes(folder string) (map[string]time.Time, error) {
	path := filepath.Join(folder, "sources.json")
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, diag.Errorf(diag.Pos{}, "source_status compares two freshness checks, but %s does not exist", path).
			WithHint("`xform source freshness` writes it")
	} else if err != nil {
		return nil, err
	}
	var file struct {
		Results []struct {
			ID     string     `json:"unique_id"`
			Loaded *time.Time `json:"max_loaded_at"`
		}
	}
	if err := json.Unmarshal(data, &file); err != nil {
		return nil, diag.Errorf(diag.Pos{}, "%s is damaged: %v", path, err).WithHint("`xform source freshness` writes it")
	}
	times := map[string]time.Time{}
	for _, result := range file.Results {
		if result.Loaded != nil {
			times[result.ID] = *result.Loaded
		}
	}
	return times, nil
}
