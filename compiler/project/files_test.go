package project

import (
	"os"
	"strings"
	"testing"
)

func paths(t *testing.T, p *Project, folders ...string) string {
	t.Helper()
	entries, err := p.Files(p.Root, folders)
	must(t, err)
	var names []string
	for _, entry := range entries {
		names = append(names, entry.Path)
	}
	return strings.Join(names, " ")
}

func TestFilesLeavesOutWhatIsNoInput(t *testing.T) {
	workspace(t, files{
		"xform.yml": "", "models/b.SQL": "", "models/a/c.sql": "", "models/.ipynb_checkpoints/m-checkpoint.sql": "",
		"models/.d.sql": "", "models/#e.sql": "", "models/f.sql~": "", "models/~$g.csv": "", "target/compiled/h.sql": "",
	})
	p := load(t, Options{})
	equal(t, paths(t, p, "models", "./models/", "models/a", "nosuch"), "models/a/c.sql models/b.SQL")
	equal(t, paths(t, p, "."), "models/a/c.sql models/b.SQL xform.yml")
	entries, _ := p.Files(p.Root, []string{"models"})
	equal(t, entries[1], Entry{Path: "models/b.SQL", Folder: "models", Abs: p.Dir + "/models/b.SQL", Ext: ".sql"})
}

func TestFilesFollowsLinksOnce(t *testing.T) {
	workspace(t, files{"xform.yml": "", "models/z/a.sql": "", "../shared/b.sql": ""})
	for link, target := range map[string]string{
		"models/alias": "z", "models/z/loop": "..", "models/up": "..", "models/shared": "../../shared", "models/c.sql": "z/a.sql", "models/gone.sql": "nosuch",
	} {
		must(t, os.Symlink(target, link))
	}
	p := load(t, Options{})
	equal(t, paths(t, p, "models"), "models/c.sql models/gone.sql models/shared/b.sql models/z/a.sql")
	_, err := p.Root.Read("models/gone.sql")
	contains(t, err, "cannot read models/gone.sql")
}

func TestUnreadableFolderIsAnError(t *testing.T) {
	workspace(t, files{"xform.yml": "", "models": "a file"})
	p := load(t, Options{})
	_, err := p.Files(p.Root, []string{"models"})
	contains(t, err, "cannot read models")
}

func TestIgnoreFile(t *testing.T) {
	workspace(t, files{
		"xform.yml": "", ".dbtignore": "# old\nscratch/\n*.py\n/models/top.sql\nmodels/**/tmp_*\nold\n!keep.sql\n{a}.sql\n",
		"models/scratch/a.sql": "", "models/scratch/keep.sql": "", "models/x/scratch": "", "models/x/m.py": "", "models/top.sql": "",
		"models/x/top.sql": "", "models/x/y/tmp_1.sql": "", "models/old/b/c.sql": "", "models/a.sql": "", "models/{a}.sql": "",
	})
	equal(t, paths(t, load(t, Options{}), "models"), "models/a.sql models/scratch/keep.sql models/x/scratch models/x/top.sql")
}

func TestRead(t *testing.T) {
	pkg := &Package{Prefix: "lib/", Dir: workspace(t, files{
		"utf8": "\xef\xbb\xbfé\r\nb", "little": "\xff\xfe\xe9\x00\r\x00\n\x00b\x00", "big": "\xfe\xff\x00\xe9\x00\n\x00b",
		"latin": "\uFFFD\r\ncaf\xe9", "marked latin": "\xef\xbb\xbf\ncaf\xe9",
	})}
	for _, name := range []string{"utf8", "little", "big"} {
		file, err := pkg.Read(name)
		must(t, err)
		equal(t, file.Path+" "+file.Text, "lib/"+name+" é\nb")
	}
	for _, name := range []string{"latin", "marked latin"} {
		_, err := pkg.Read(name)
		contains(t, err, name+":2:4", "not valid UTF-8")
	}
}

func FuzzIgnoreRules(f *testing.F) {
	f.Add("a/\n!b\n[c", "a/b")
	f.Fuzz(func(t *testing.T, text, folder string) {
		rules := parseIgnoreRules(text + "\n!kept")
		if strings.Count(text, "*") < 10 && rules.hideAll(folder, true) {
			t.Fatal("a folder is skipped although a later rule brings a file back")
		}
		if strings.Count(text, "*") < 10 && !parseIgnoreRules("kept\n"+strings.ReplaceAll(text, "!", "")).hideAll("kept", false) {
			t.Fatal("a rule that is not negated brings a file back")
		}
	})
}
