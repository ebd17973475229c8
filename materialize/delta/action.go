package delta

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/url"
	"strings"
)

// action is one line of a commit, or one row of a checkpoint. One field is set.
type action struct {
	Info     *commitInfo `json:"commitInfo,omitempty"`
	Protocol *protocol   `json:"protocol,omitempty"`
	Metadata *metadata   `json:"metaData,omitempty"`
	Txn      *txn        `json:"txn,omitempty"`
	Add      *file       `json:"add,omitempty"`
	Remove   *file       `json:"remove,omitempty"`
	Sidecar  *file       `json:"sidecar,omitempty"`
}

// commitInfo is free in form, so what others write is read as any.
type commitInfo struct {
	Timestamp  any `json:"timestamp,omitempty"`
	InCommit   any `json:"inCommitTimestamp,omitempty"`
	Operation  any `json:"operation,omitempty"`
	Parameters any `json:"operationParameters,omitempty"`
	Engine     any `json:"engineInfo,omitempty"`
	ID         any `json:"txnId,omitempty"`
	// Replacement is the digest of the rows with which xform replaced the table's.
	Replacement any `json:"xformReplacement,omitempty"`
}

type protocol struct {
	Reader         int      `json:"minReaderVersion"`
	Writer         int      `json:"minWriterVersion"`
	ReaderFeatures []string `json:"readerFeatures,omitzero"`
	WriterFeatures []string `json:"writerFeatures,omitzero"`
}

type metadata struct {
	ID          string `json:"id"`
	Name        string `json:"name,omitempty"`
	Description string `json:"description,omitempty"`
	Format      struct {
		Provider string            `json:"provider"`
		Options  map[string]string `json:"options"`
	} `json:"format"`
	Schema        string            `json:"schemaString"`
	Partitions    []string          `json:"partitionColumns"`
	Configuration map[string]string `json:"configuration"`
	Created       int64             `json:"createdTime,omitempty"`
}

type txn struct {
	App     string `json:"appId"`
	Version int64  `json:"version"`
	Updated int64  `json:"lastUpdated,omitempty"`
}

// file is an add or a remove action.
type file struct {
	Path       string             `json:"path"` // a URI
	Partition  map[string]*string `json:"partitionValues,omitzero"`
	Size       int64              `json:"size,omitempty"`
	Modified   *int64             `json:"modificationTime,omitempty"`
	Deleted    int64              `json:"deletionTimestamp,omitempty"`
	DataChange bool               `json:"dataChange"`
	Extended   bool               `json:"extendedFileMetadata,omitempty"`
	Stats      string             `json:"stats,omitempty"`
	Tags       map[string]*string `json:"tags,omitempty"`
	Deletions  *deletionVector    `json:"deletionVector,omitempty"`

	location string // where Path leads
}

// key is equal for the add and the remove of one logical file.
func (f *file) key() string {
	if f.Deletions == nil {
		return f.location
	}
	return fmt.Sprint(f.location, "\x00", f.Deletions.Storage, f.Deletions.Text, "@", f.Deletions.Offset)
}

// resolve returns the location of a URI in the log, which may be relative to folder.
func resolve(folder, uri string) string {
	path, err := url.PathUnescape(uri)
	if err != nil {
		path = uri // an old writer has left a % as it was
	}
	switch scheme, rest, _ := strings.Cut(uri, ":"); {
	case scheme == "file" && strings.HasPrefix(rest, "/"):
		return "/" + strings.TrimLeft(strings.TrimPrefix(path, "file:"), "/")
	case strings.HasPrefix(rest, "//") && !strings.Contains(scheme, "/"):
		if scheme == "s3a" || scheme == "s3n" {
			return "s3" + path[len(scheme):]
		}
		return path
	case strings.HasPrefix(path, "/"):
		return path
	}
	return strings.TrimSuffix(folder, "/") + "/" + strings.TrimPrefix(path, "./")
}

// uriOf is the inverse of resolve for a relative path.
func uriOf(path string) string {
	return strings.NewReplacer("%2F", "/", "%3D", "=", "+", "%20").Replace(url.QueryEscape(path))
}

// parseActions reads the lines of the log file called name.
func parseActions(name string, text []byte) (actions []action, err error) {
	text = bytes.TrimPrefix(text, []byte("\ufeff"))
	for decoder := json.NewDecoder(bytes.NewReader(text)); ; {
		rest := bytes.TrimSpace(text[decoder.InputOffset():])
		if len(rest) == 0 {
			return actions, nil
		}
		var next action
		if err := decoder.Decode(&next); err != nil {
			line := 1 + bytes.Count(bytes.TrimSpace(text), []byte("\n")) - bytes.Count(rest, []byte("\n"))
			return nil, errorf("%s is damaged at line %d: %v", name, line, err).WithHint("restore the file; a Delta log must not be edited")
		}
		actions = append(actions, next)
	}
}

func formatActions(actions []action) []byte {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	for _, next := range actions {
		_ = encoder.Encode(next) // plain data always encodes
	}
	return text.Bytes()
}
