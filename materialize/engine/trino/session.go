package trino

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"

	"xform/compiler/project"
)

// session is what Trino leaves to its clients to remember between statements.
type session struct {
	cluster *project.Cluster
	// single holds the settings of one value, and lists those of several, by header.
	single map[string]string
	lists  map[string]map[string]string // the values are escaped
}

const (
	catalogHeader  = "X-Trino-Catalog"
	schemaHeader   = "X-Trino-Schema"
	propertyHeader = "X-Trino-Session"
	roleHeader     = "X-Trino-Role"
	preparedHeader = "X-Trino-Prepared-Statement"
)

func newSession(target *project.Target, run, zone string) *session {
	cluster := target.Cluster
	s := &session{
		cluster: cluster,
		single: map[string]string{
			catalogHeader: target.Database, schemaHeader: target.Schema, "X-Trino-User": cluster.User, "X-Trino-Time-Zone": zone,
			"X-Trino-Source": "xform", "X-Trino-Trace-Token": run, "X-Trino-Client-Tags": strings.Join(cluster.Tags, ","),
			"X-Trino-Client-Capabilities": "PARAMETRIC_DATETIME,PATH", "Authorization": cluster.Authorization, "User-Agent": "xform",
		},
		lists: map[string]map[string]string{propertyHeader: {}, roleHeader: {}, preparedHeader: {}},
	}
	for name, setting := range cluster.Properties {
		s.lists[propertyHeader][name] = url.QueryEscape(setting)
	}
	for catalog, role := range cluster.Roles {
		if role != "ALL" && role != "NONE" && !strings.HasPrefix(role, "ROLE{") {
			role = "ROLE{" + role + "}"
		}
		s.lists[roleHeader][catalog] = url.QueryEscape(role)
	}
	return s
}

func (s *session) header() http.Header {
	header := http.Header{}
	for name, setting := range s.cluster.Headers {
		header.Set(name, setting)
	}
	for name, setting := range s.single {
		if setting != "" {
			header.Set(name, setting)
		}
	}
	for name, list := range s.lists {
		for _, key := range slices.Sorted(maps.Keys(list)) {
			header.Add(name, key+"="+list[key])
		}
	}
	return header
}

// update takes in what a statement such as USE or SET SESSION has changed.
func (s *session) update(answer http.Header) {
	for from, to := range map[string]string{"X-Trino-Set-Catalog": catalogHeader, "X-Trino-Set-Schema": schemaHeader, "X-Trino-Set-Path": "X-Trino-Path"} {
		if setting := answer.Get(from); setting != "" {
			s.single[to] = setting
		}
	}
	for from, to := range map[string]string{"X-Trino-Set-Session": propertyHeader, "X-Trino-Set-Role": roleHeader, "X-Trino-Added-Prepare": preparedHeader} {
		for _, pair := range answer.Values(from) {
			key, setting, _ := strings.Cut(pair, "=")
			s.lists[to][key] = setting
		}
	}
	for from, to := range map[string]string{"X-Trino-Clear-Session": propertyHeader, "X-Trino-Deallocated-Prepare": preparedHeader} {
		for _, key := range answer.Values(from) {
			delete(s.lists[to], key)
		}
	}
}

// String covers what may change the meaning of a query.
func (s *session) String() string {
	return fmt.Sprintln(s.single[catalogHeader], s.single[schemaHeader], s.single["X-Trino-User"], s.single["X-Trino-Time-Zone"],
		s.single["X-Trino-Path"], s.lists[propertyHeader], s.lists[roleHeader])
}

// localZone names the machine's zone, in which Trino's clients work unless told otherwise.
func localZone() string {
	link, _ := os.Readlink("/etc/localtime") // without one the server's zone applies
	zone := cmp.Or(strings.TrimPrefix(os.Getenv("TZ"), ":"), link)
	if _, name, isFile := strings.Cut(zone, "zoneinfo/"); isFile {
		return name
	}
	if zone == "UTC" || strings.Contains(zone, "/") && !strings.HasPrefix(zone, "/") {
		return zone
	}
	return ""
}
