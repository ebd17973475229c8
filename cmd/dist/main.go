// Command dist packs a built xform as a release archive and as a wheel. It runs in the checkout.
package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

func main() {
	if len(os.Args) != 3 {
		fmt.Fprintln(os.Stderr, "usage: dist BINARY FOLDER")
		os.Exit(2)
	}
	if err := pack(os.Args[1], os.Args[2]); err != nil {
		fmt.Fprintln(os.Stderr, "dist:", err)
		os.Exit(1)
	}
}

// release is what both packages hold.
type release struct {
	version         string
	platform        platform
	binary, notices []byte
}

func pack(binary, folder string) (err error) {
	var r release
	if r.platform, err = platformOf(binary); err != nil {
		return err
	}
	banner, err := exec.Command(binary, "--version").Output()
	if err != nil {
		return err
	}
	if _, err := fmt.Sscanf(string(banner), "xform version %s", &r.version); err != nil {
		return fmt.Errorf("no version in %q", strings.TrimSpace(string(banner)))
	}
	if r.binary, err = os.ReadFile(binary); err != nil {
		return err
	}
	if r.notices, err = notices(); err != nil {
		return err
	}
	if err := os.MkdirAll(folder, 0o777); err != nil {
		return err
	}
	for _, build := range []func() (string, []byte, error){r.archive, r.wheel} {
		name, content, err := build()
		if err == nil {
			err = os.WriteFile(filepath.Join(folder, name), content, 0o666)
		}
		if err != nil {
			return err
		}
		fmt.Println(filepath.Join(folder, name))
	}
	return nil
}
