package site

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strconv"
	"sync"

	"xform/compiler/graph"
	"xform/materialize/history"
)

// PreviewRows is how many rows a preview shows.
const PreviewRows = 100

// Preview is the answer to a request for rows. A nil cell is NULL.
type Preview struct {
	Columns  []column    `json:"columns,omitempty"`
	Rows     [][]*string `json:"rows,omitempty"`
	More     bool        `json:"more,omitempty"`
	Problems []Problem   `json:"problems,omitempty"`
}

// maxCell is how many characters of a value a preview shows.
const maxCell = 300

// NewPreview describes rows, of which there may be one more than it shows.
func NewPreview(rows *graph.Rows, mask func(string) string) Preview {
	p := Preview{More: len(rows.Values) > PreviewRows}
	for _, field := range rows.Fields {
		p.Columns = append(p.Columns, column{Name: mask(field.Name), Type: field.Type})
	}
	for _, row := range rows.Values[:min(len(rows.Values), PreviewRows)] {
		cells := make([]*string, len(row))
		for i, cell := range row {
			if text := []rune(mask(graph.CellText(cell, rows.Fields[i].Type))); len(text) > maxCell {
				cells[i] = new(string(text[:maxCell]) + "…")
			} else if cell != nil {
				cells[i] = new(string(text))
			}
		}
		p.Rows = append(p.Rows, cells)
	}
	return p
}

type progress struct {
	Live     bool                    `json:"live"`
	Command  string                  `json:"command"`
	Total    int                     `json:"total"`
	Statuses map[string]graph.Status `json:"statuses"`
}

// Server is the workbench's side of HTTP. It is safe for concurrent use.
type Server struct {
	address *net.TCPAddr
	preview func(ctx context.Context, node, way string) Preview
	routes  *http.ServeMux

	mu       sync.Mutex
	site     *Site
	progress string // JSON
	changed  chan struct{}
}

// NewServer returns the server of a loopback address. Publish must come before its first request.
func NewServer(address *net.TCPAddr, preview func(ctx context.Context, node, way string) Preview) *Server {
	s := &Server{address: address, preview: preview, routes: http.NewServeMux(), changed: make(chan struct{})}
	page := func(w http.ResponseWriter, _ *http.Request) {
		site, _, _ := s.current()
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		_ = site.WritePage(w) // the browser has gone
	}
	s.routes.HandleFunc("GET /{$}", page)
	s.routes.HandleFunc("GET /index.html", page)
	s.routes.HandleFunc("GET /site.json", func(w http.ResponseWriter, _ *http.Request) {
		site, _, _ := s.current()
		writeJSON(w, site)
	})
	s.routes.HandleFunc("POST /preview", func(w http.ResponseWriter, r *http.Request) {
		writeJSON(w, s.preview(r.Context(), r.PostFormValue("node"), r.PostFormValue("mode")))
	})
	s.routes.HandleFunc("GET /events", s.stream)
	return s
}

func writeJSON(w http.ResponseWriter, v any) {
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(v) // the browser has gone
}

// ServeHTTP implements http.Handler.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	for name, value := range map[string]string{
		"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff", "Content-Security-Policy": "frame-ancestors 'none'",
		"Cross-Origin-Resource-Policy": "same-origin", "Cross-Origin-Opener-Policy": "same-origin",
	} {
		w.Header().Set(name, value)
	}
	if !s.isOwn(r) {
		http.Error(w, "The workbench answers only its own page, at http://"+s.address.String(), http.StatusForbidden)
		return
	}
	s.routes.ServeHTTP(w, r)
}

// isOwn refuses a name that another site has pointed at loopback, and any request from another
// site's page. A link from elsewhere may open the page, which that site cannot read.
func (s *Server) isOwn(r *http.Request) bool {
	host, port, err := net.SplitHostPort(r.Host)
	if err != nil {
		host, port = r.Host, "80"
	}
	if port != strconv.Itoa(s.address.Port) || host != "localhost" && host != s.address.IP.String() {
		return false
	}
	if origin := r.Header.Get("Origin"); origin != "" && origin != "http://"+r.Host {
		return false
	}
	opens := r.Method == http.MethodGet && r.URL.Path == "/" && r.Header.Get("Sec-Fetch-Dest") == "document"
	return opens || slices.Contains([]string{"", "none", "same-origin"}, r.Header.Get("Sec-Fetch-Site"))
}

func (s *Server) current() (*Site, string, <-chan struct{}) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.site, s.progress, s.changed
}

func (s *Server) update(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
	close(s.changed)
	s.changed = make(chan struct{})
}

// Publish replaces what the open pages show.
func (s *Server) Publish(site *Site) {
	s.update(func() {
		if s.site != nil {
			site.Generated = max(site.Generated, s.site.Generated+1) // pages tell versions apart by it
		}
		s.site = site
	})
}

// Follow shows the open pages how far a build has come.
func (s *Server) Follow(build *history.Progress) {
	p := progress{Live: build.Live, Command: build.Command, Statuses: map[string]graph.Status{}}
	for id := range build.Running {
		p.Statuses[id] = "running"
	}
	for _, node := range build.Nodes {
		p.Statuses[node.ID] = node.Status
	}
	p.Total = max(build.Selected, len(p.Statuses))
	encoded, _ := json.Marshal(p) // strings and numbers only
	s.update(func() { s.progress = string(encoded) })
}

// stream sends server-sent events. A slow page skips to the latest state.
func (s *Server) stream(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "text/event-stream")
	sent := map[string]string{}
	for {
		site, progress, changed := s.current()
		for _, event := range [][2]string{{"site", strconv.FormatInt(site.Generated, 10)}, {"progress", progress}} {
			if name, data := event[0], event[1]; sent[name] != data {
				sent[name] = data
				fmt.Fprintf(w, "retry: 1000\nevent: %s\ndata: %s\n\n", name, data)
			}
		}
		if http.NewResponseController(w).Flush() != nil {
			return
		}
		select {
		case <-changed:
		case <-r.Context().Done():
			return
		}
	}
}
