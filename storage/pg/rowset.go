package pg

import (
	"context"

	"github.com/jackc/pgx/v5"
)

// RowSet is a statement that takes all of its rows as one JSON array.
type RowSet struct {
	SQL  string
	rows []any
}

// Add adds a row, which has the columns' names in JSON.
func (r *RowSet) Add(row any) { r.rows = append(r.rows, row) }

// WriteAll runs the statements that have rows.
func WriteAll(ctx context.Context, tx pgx.Tx, sets ...RowSet) error {
	for _, set := range sets {
		// Even a statement that writes nothing would make every node reload its users.
		if len(set.rows) == 0 {
			continue
		}
		if _, err := tx.Exec(ctx, set.SQL, set.rows); err != nil {
			return err
		}
	}
	return nil
}

// InsertInto is the statement that fills these columns of a table.
func InsertInto(table, columns string) RowSet {
	return RowSet{SQL: `INSERT INTO ` + table + ` (` + columns + `) SELECT ` + columns + ` FROM json_populate_recordset(NULL::` + table + `, $1) `}
}
