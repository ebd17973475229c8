package landing

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"
	"golang.org/x/text/encoding"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/materialize/seed"
	"xform/materialize/storage"
)

// The formats.
const (
	csvFormat     = "csv"
	jsonFormat    = "json"
	parquetFormat = "parquet"
	textFormat    = "text"
	binaryFormat  = "binaryfile"
)

// What becomes of a new column.
const (
	addNewColumns    = "addnewcolumns"
	rescueNewColumns = "rescue"
	failOnNewColumns = "failonnewcolumns"
	ignoreNewColumns = "none"
)

// What becomes of a malformed row. With no mode it is rescued if it can be split, or else an error.
const (
	permissive    = "permissive"
	dropMalformed = "dropmalformed"
	failFast      = "failfast"
)

// options is an input's settings, with its reader's defaults.
type options struct {
	*graph.Files
	pos    diag.Pos
	format string // "" until the files' names have told

	nameFilter              string
	modifiedAfter           time.Time
	modifiedBefore          time.Time
	overwrites, skipPresent bool
	ignoresChanges          bool // allowOverwrites is false in so many words
	maxFiles                int
	maxBytes                int64

	declared, hints         []field
	inferTypes, inferTimes  bool
	evolution, mode         string
	rescued, corrupt        string // the columns' names; rescued is "" where there is none
	caseless                bool
	partitions              []string // nil for all
	charset                 encoding.Encoding
	dialect                 seed.Dialect
	delimiterGiven          bool
	header, headerGiven     bool
	skipRows                int
	comment, null           string
	trimLeft, trimRight     bool
	wholeText               bool
	dateFormat, stampFormat timeFormat
	zone                    *time.Location
}

// optionReader takes options out of a map, so that what is left is unknown.
type optionReader struct {
	left   map[string]string
	known  []string
	pos    diag.Pos
	errors diag.List
}

func (r *optionReader) text(names ...string) (value string, given bool) {
	for _, name := range names {
		r.known = append(r.known, name)
		if text, found := r.left[strings.ToLower(name)]; found {
			delete(r.left, strings.ToLower(name))
			value, given = text, true
		}
	}
	return value, given
}

func (r *optionReader) refuse(name, value, takes string) {
	r.errors.Add(diag.Errorf(r.pos, "the option %s cannot be '%s'", name, value).WithHint("it takes %s", takes))
}

// choice returns one of choices in lower case, or fallback.
func (r *optionReader) choice(name, fallback string, choices ...string) string {
	value, given := r.text(name)
	if !given {
		return fallback
	}
	if !slices.ContainsFunc(choices, func(choice string) bool { return strings.EqualFold(choice, value) }) {
		r.refuse(name, value, strings.Join(choices, " or "))
	}
	return strings.ToLower(value)
}

func (r *optionReader) flag(name string, fallback bool) bool {
	return r.choice(name, strconv.FormatBool(fallback), "true", "false") == "true"
}

func (r *optionReader) count(name string, least int) int {
	value, given := r.text(name)
	count, err := strconv.Atoi(value)
	if given && (err != nil || count < least) {
		r.refuse(name, value, "a whole number from "+strconv.Itoa(least))
	}
	return count
}

func (r *optionReader) bytes(name string) int64 {
	value, given := r.text(name)
	digits, shift := strings.TrimSuffix(strings.ToLower(value), "b"), 0
	if unit := strings.IndexAny(digits, "kmgt"); unit >= 0 && unit == len(digits)-1 {
		digits, shift = digits[:unit], 10*(1+strings.IndexByte("kmgt", digits[unit]))
	}
	count, err := strconv.ParseInt(digits, 10, 63-shift)
	if given && (err != nil || count < 1) {
		r.refuse(name, value, "a size such as 10g")
	}
	return count << shift
}

func (r *optionReader) time(name string, zone *time.Location) time.Time {
	value, given := r.text(name)
	at, _, ok := parseISO([]byte(strings.TrimSuffix(value, " UTC+0")), zone)
	if given && !ok {
		r.refuse(name, value, "a time such as 2024-01-31 12:00:00")
	}
	return at
}

func (r *optionReader) timeFormat(names ...string) timeFormat {
	value, given := r.text(names...)
	format, ok := compileTimeFormat(value)
	if !given {
		return nil
	}
	if !ok {
		r.refuse(names[0], value, "a pattern of y, M, d, E, H, h, m, s, S, a, X and Z, such as dd/MM/yyyy HH:mm:ss")
	}
	return format
}

// newOptions checks an input's options.
func newOptions(input graph.Input) (*options, error) {
	files := input.Files
	if err := storage.Check(files.Path); err != nil {
		return nil, diag.Wrap(input.Pos, err)
	}
	o := &options{Files: files, pos: input.Pos, format: strings.ToLower(files.Format), zone: time.UTC}
	r := &optionReader{left: maps.Clone(files.Options), pos: input.Pos}
	if !slices.Contains([]string{"", csvFormat, jsonFormat, parquetFormat, textFormat, binaryFormat}, o.format) {
		return nil, diag.Errorf(input.Pos, "the file format %s is not supported", files.Format).WithHint("use csv, json, parquet, text or binaryFile")
	}
	if name, given := r.text("timeZone"); given {
		if zone, err := time.LoadLocation(name); err == nil {
			o.zone = zone
		} else {
			r.refuse("timeZone", name, "a name such as Asia/Tokyo")
		}
	}
	o.readListing(r)
	o.readSchema(r)
	o.readText(r)
	// These say how Databricks finds files and where it keeps notes, or allow what is always allowed.
	r.text("schemaLocation", "checkpointLocation", "useNotifications", "useManagedFileEvents", "useIncrementalListing", "backfillInterval",
		"validateOptions", "maxFileAge", "fetchParallelism", "useStrictGlobber", "mergeSchema", "multiLine", "samplingRatio",
		"maxCharsPerColumn", "maxColumns", "allowNumericLeadingZeros", "region")
	for _, name := range []string{"ignoreCorruptFiles", "ignoreMissingFiles", "allowComments", "allowUnquotedFieldNames", "prefersDecimal", "dropFieldIfAllNull"} {
		r.choice(name, "", "false")
	}
	r.choice("cleanSource", "", "OFF")
	r.choice("lineSep", "", "\n", "\r\n", "\r")
	r.choice("locale", "", "en-US", "en", "US")
	for _, name := range slices.Sorted(maps.Keys(r.left)) {
		message := diag.Errorf(input.Pos, "the option %s is not supported", name)
		lower := strings.Split(strings.ToLower(strings.Join(r.known, " ")), " ")
		if closest := slices.Index(lower, diag.Closest(name, lower)); closest >= 0 {
			message.WithHint("did you mean %s?", r.known[closest])
		}
		r.errors.Add(message)
	}
	return o, r.errors.Err()
}

func (o *options) readListing(r *optionReader) {
	if o.nameFilter, _ = r.text("pathGlobFilter", "fileNamePattern"); !doublestar.ValidatePattern(o.nameFilter) {
		r.refuse("pathGlobFilter", o.nameFilter, "a pattern such as *.csv")
	}
	o.modifiedAfter, o.modifiedBefore = r.time("modifiedAfter", o.zone), r.time("modifiedBefore", o.zone)
	overwrites := r.choice("allowOverwrites", "", "true", "false")
	o.overwrites, o.ignoresChanges, o.skipPresent = overwrites == "true", overwrites == "false", !r.flag("includeExistingFiles", true)
	o.maxFiles, o.maxBytes = r.count("maxFilesPerTrigger", 1), r.bytes("maxBytesPerTrigger")
	names, given := r.text("partitionColumns")
	if r.flag("recursiveFileLookup", false) || given {
		o.partitions = append([]string{}, strings.FieldsFunc(names, func(c rune) bool { return c == ',' || c == ' ' })...)
	}
}

func (o *options) readSchema(r *optionReader) {
	o.declared, o.hints = parseFields(o.Schema), parseFields(o.Hints)
	infers := len(o.declared) == 0 && o.Reader != graph.SparkRead
	o.inferTypes = r.flag("inferSchema", o.Reader == graph.ReadFiles || o.Reader == graph.SparkRead && o.format != csvFormat)
	o.inferTypes = r.flag("inferColumnTypes", o.inferTypes) && !r.flag("primitivesAsString", false)
	o.inferTimes = r.flag("inferTimestamp", false)
	if o.evolution = ignoreNewColumns; infers {
		o.evolution = addNewColumns
	}
	o.evolution = r.choice("schemaEvolutionMode", o.evolution, "addNewColumns", "rescue", "failOnNewColumns", "none")
	if o.rescued, _ = r.text("rescuedDataColumn"); o.evolution == rescueNewColumns || infers && o.evolution != ignoreNewColumns {
		o.rescued = cmp.Or(o.rescued, "_rescued_data")
	}
	o.caseless = !r.flag("readerCaseSensitive", o.rescued != "")
	corrupt, _ := r.text("columnNameOfCorruptRecord")
	if o.corrupt = cmp.Or(corrupt, "_corrupt_record"); find(slices.Concat(o.declared, o.hints), o.corrupt) >= 0 {
		o.mode = permissive
	}
	o.mode = r.choice("mode", o.mode, "PERMISSIVE", "DROPMALFORMED", "FAILFAST")
}

func (o *options) readText(r *optionReader) {
	var err error
	o.dialect = seed.Dialect{Delimiter: ",", Quote: '"'}
	o.dialect.Encoding, _ = r.text("encoding", "charset")
	o.charset, err = seed.Charset(o.dialect.Encoding, o.pos)
	r.errors.Add(err)
	if quote, given := r.text("quote"); given {
		if o.dialect.Quote = (quote + "\x00")[0]; len(quote) > 1 {
			r.refuse("quote", quote, "one ASCII character, or none")
		}
	}
	switch escape, _ := r.text("escape"); escape {
	case `\`:
		o.dialect.Backslash = true
	case "", "\x00", `"`, string(o.dialect.Quote):
	default:
		r.refuse("escape", escape, "a backslash or the quote")
	}
	if sep, given := r.text("sep", "delimiter"); given {
		o.dialect.Delimiter, o.delimiterGiven = strings.ReplaceAll(sep, `\t`, "\t"), true
		if sep == "" || len(sep) > 4 || strings.ContainsAny(sep, "\r\n"+string(o.dialect.Quote)) {
			r.refuse("sep", sep, "up to four bytes, other than the quote and line ends")
		}
	}
	_, o.headerGiven = r.left["header"]
	o.header = r.flag("header", o.Reader == graph.ReadFiles || o.Reader == graph.AutoLoader && len(o.declared) == 0)
	o.skipRows, o.wholeText = r.count("skipRows", 0), r.flag("wholeText", false)
	o.comment, _ = r.text("comment")
	o.null, _ = r.text("nullValue")
	o.trimLeft, o.trimRight = r.flag("ignoreLeadingWhiteSpace", false), r.flag("ignoreTrailingWhiteSpace", false)
	o.dateFormat, o.stampFormat = r.timeFormat("dateFormat"), r.timeFormat("timestampFormat", "timestampNTZFormat")
	r.flag("enforceSchema", true) // the header decides between names and positions
}
