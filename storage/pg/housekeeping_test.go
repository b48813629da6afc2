package pg

import (
	"testing"

	"github.com/warrenmq/warren/storage/storagetest"
)

func TestIndexesOfAnEmptiedTableShrink(t *testing.T) {
	t.Parallel()
	url := storagetest.URL(t)
	db, conn := open(t, url), storagetest.Connect(t, url)
	sizeAfter := func(sql string) (size int64) {
		_, err := conn.Exec(t.Context(), sql)
		check(t, err)
		check(t, db.ShrinkIndexes(t.Context()))
		check(t, conn.QueryRow(t.Context(), `SELECT pg_indexes_size('warren.lapsed')`).Scan(&size))
		return size
	}
	before := sizeAfter(`INSERT INTO warren.lapsed SELECT convert_to(repeat(md5(n::text), 8), 'UTF8'), n FROM generate_series(1, 20000) n`)
	sizeAfter(`DELETE FROM warren.lapsed`)
	eventually(t, "the indexes have shrunk", func() bool { return sizeAfter(`VACUUM warren.lapsed`) < before/100 })
}
