package flags

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"regexp"
	"strings"

	"github.com/warrenmq/warren/cmd/warren/internal/exit"
	"github.com/warrenmq/warren/server/text"
)

// These secrets have no flag, since any local user can read a process's arguments.
const (
	AdminPassword = "WARREN_ADMIN_PASSWORD"
	WebhookSecret = "WARREN_WEBHOOK_SECRET"
)

// FileSuffix turns a secret's variable into the one that names its file.
const FileSuffix = "_FILE"

const longestSecret = 64 << 10

// blankEnd leaves the spaces of the secret's own line, which may be part of it.
var blankEnd = regexp.MustCompile(`[\r\n]\s*$`)

// secrets are the variables that may come from a file.
var secrets = []string{
	AdminPassword, WebhookSecret, Variable("database-url"), Variable("direct-database-url"), Variable("password"), Variable("token"),
}

// Secret returns a variable's value, or the content of the file that its _FILE form names, or else "".
// Its errors do not quote the path, which may be the secret in the wrong variable.
func Secret(variable string) (string, error) {
	fileVariable := variable + FileSuffix
	value, path := os.Getenv(variable), os.Getenv(fileVariable)
	if path == "" {
		return value, nil
	}
	if value != "" {
		return "", exit.Usagef("%s and %s are both set: unset one of them", variable, fileVariable)
	}
	content, err := readStart(path, longestSecret+1)
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		err = failure.Err
	}
	switch {
	case err != nil:
		return "", exit.Usagef("%s names a file that cannot be read: %v", fileVariable, err)
	case len(content) > longestSecret:
		return "", exit.Usagef("%s names a file of more than %d KiB, which is too long for a secret", fileVariable, longestSecret>>10)
	case strings.TrimSpace(content) == "":
		return "", exit.Usagef("%s names a file that is empty", fileVariable)
	case !text.IsValid([]byte(content)):
		return "", exit.Usagef("%s names a file that is not UTF-8 text, so save it as UTF-8", fileVariable)
	}
	return blankEnd.ReplaceAllString(content, ""), nil
}

func readStart(path string, most int64) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(text.Reader(file), most))
	return string(content), err
}
