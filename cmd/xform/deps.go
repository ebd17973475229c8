package main

import "xform/compiler/deps"

func depsCommand() command {
	return command{
		name: "deps", summary: "install the packages in packages.yml or dependencies.yml", example: "xform deps --upgrade",
		flags: []flag{
			{name: "upgrade", usage: "take the newest versions allowed, whatever package-lock.yml says"},
			{name: "lock", usage: "write package-lock.yml and install nothing"},
		},
		run: func(s *session) error {
			if err := s.load(true); err != nil {
				return err
			}
			return deps.Install(s.ctx, s.project, deps.Options{Upgrade: s.args.on("upgrade"), LockOnly: s.args.on("lock"), Log: s.report.Note})
		},
	}
}
