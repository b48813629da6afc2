package peer

import (
	"context"
	"debug/buildinfo"
	"fmt"
	"os"
	"path/filepath"
)

// findWarren returns today's program, which it builds once.
func (l *Lab) findWarren(ctx context.Context) (program string, err error) {
	if l.WarrenProgram == "" {
		if l.WarrenProgram, err = build(ctx, l.Root, l.Dir); err != nil {
			return "", err
		}
	}
	l.Versions["Warren"], err = revision(l.WarrenProgram)
	return l.WarrenProgram, err
}

// findRelease returns the last release's program, which it builds once.
func (l *Lab) findRelease(ctx context.Context) (program string, err error) {
	const name = "Warren's last release"
	if file, err := os.Stat(l.Release); err == nil && file.Mode().IsRegular() {
		if l.Versions[name], err = revision(l.Release); err != nil {
			return "", err
		}
		return filepath.Abs(l.Release)
	}
	if l.releaseProgram == "" {
		l.releaseProgram, err = l.buildCommit(ctx, l.Release)
	}
	l.Versions[name] = l.Release
	return l.releaseProgram, err
}

func (l *Lab) buildCommit(ctx context.Context, commit string) (string, error) {
	source, err := os.MkdirTemp(l.Dir, "release")
	if err != nil {
		return "", err
	}
	archive := filepath.Join(source, "source.tar")
	if _, err := output(ctx, l.Root, "git", "archive", "--output", archive, "--end-of-options", commit); err != nil {
		return "", fmt.Errorf("the release %q is neither a program nor a commit of this clone (a shallow one needs git fetch --unshallow): %w", commit, err)
	}
	if _, err := output(ctx, source, "tar", "-xf", archive); err != nil {
		return "", err
	}
	return build(ctx, source, source)
}

func build(ctx context.Context, source, into string) (string, error) {
	program := filepath.Join(into, "warren")
	if _, err := output(ctx, source, "go", "build", "-o", program, "./cmd/warren"); err != nil {
		return "", err
	}
	return program, nil
}

// revision returns the module version that Go stamped into a program, which names its commit.
func revision(program string) (string, error) {
	info, err := buildinfo.ReadFile(program)
	if err != nil {
		return "", err
	}
	return info.Main.Version, nil
}
