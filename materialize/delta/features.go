package delta

import (
	"slices"
	"strings"
)

// without returns the features that are not among those built.
func without(features []string, built ...string) []string {
	return slices.DeleteFunc(slices.Clone(features), func(feature string) bool { return slices.Contains(built, feature) })
}

func (s *snapshot) checkReadable() error {
	// The features about variants matter only to a column of that type, which the schema refuses.
	lacking := without(s.protocol.ReaderFeatures, "timestampNtz", "vacuumProtocolCheck", "columnMapping", "deletionVectors", "v2Checkpoint",
		"typeWidening", "typeWidening-preview", "variantType", "variantType-preview", "variantShredding", "variantShredding-preview")
	switch provider, mapping := s.metadata.Format.Provider, s.mapping(); {
	case s.protocol.Reader > 3:
		return errorf("%s needs Delta reader version %d, and xform reads up to 3", s.table.Location, s.protocol.Reader)
	case len(lacking) > 0:
		return errorf("%s uses the Delta feature %s, which xform does not read", s.table.Location, strings.Join(lacking, ", "))
	case provider != "parquet" && provider != "":
		return errorf("%s keeps its rows in the format %s, which xform does not read", s.table.Location, provider)
	case mapping != "" && mapping != "name" && mapping != "id":
		return errorf("%s uses the Delta feature columnMapping in the mode %s, which xform does not read", s.table.Location, mapping)
	}
	return nil
}

// mapping returns how the files' columns are found: by "id", by a physical "name", or "" by their own.
func (s *snapshot) mapping() string {
	mode := strings.ToLower(s.metadata.Configuration["delta.columnMapping.mode"])
	if mode == "none" || s.protocol.Reader < 2 {
		return ""
	}
	return mode
}

func (s *snapshot) checkWritable() error {
	features := slices.Concat(s.protocol.WriterFeatures, s.protocol.ReaderFeatures)
	if s.protocol.Writer > 7 {
		return errorf("%s needs Delta writer version %d, which xform does not write", s.table.Location, s.protocol.Writer)
	} else if s.protocol.Writer < 7 {
		implied := [][]string{3: {"checkConstraints"}, 4: {"changeDataFeed", "generatedColumns"}, 5: {"columnMapping"}, 6: {"identityColumns"}}
		features = slices.Concat(implied[:max(s.protocol.Writer, 0)+1]...)
	}
	if s.mapping() != "" {
		features = append(features, "columnMapping")
	}
	lacking := without(features, "appendOnly", "invariants", "timestampNtz", "vacuumProtocolCheck")
	if slices.Sort(lacking); len(lacking) > 0 {
		return errorf("%s uses the Delta feature %s, which xform does not write", s.table.Location, strings.Join(slices.Compact(lacking), ", ")).
			WithHint("write to another location")
	}
	return nil
}

// checkProperty refuses a table property that would turn on a feature.
func checkProperty(key, setting string) error {
	name, isDelta := strings.CutPrefix(key, "delta.")
	harmless := []string{
		"appendOnly", "checkpointInterval", "deletedFileRetentionDuration", "logRetentionDuration", "enableExpiredLogCleanup",
		"dataSkippingNumIndexedCols", "targetFileSize", "tuneFileSizesForRewrites", "autoOptimize.optimizeWrite", "autoOptimize.autoCompact",
	}
	if !isDelta || slices.Contains(harmless, name) || strings.EqualFold(setting, "false") || strings.EqualFold(setting, "none") {
		return nil
	}
	return errorf("the table property %s is not supported", key).WithHint("remove it").WithSuggestion(name, harmless)
}
