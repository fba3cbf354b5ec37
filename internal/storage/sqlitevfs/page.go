package sqlitevfs

import "encoding/binary"

// MaxPages is the most that a database may have. A page that is not a b-tree's starts with
// the number of another page, whose first byte is then 0 or 1, and so not a b-tree page's type.
const MaxPages = 1<<25 - 1

// The size of a b-tree page's header, by the type in its first byte: https://sqlite.org/fileformat2.html#b_tree_pages
var headerSizes = [256]int{2: 12, 5: 12, 10: 8, 13: 8}

// zeroUnallocated clears the space between a b-tree page's cell pointers and its cells. It leaves any other page alone,
// and so the file's first page too, which starts with the file's header and holds only the schema.
func zeroUnallocated(page []byte) {
	header := headerSizes[page[0]]
	if header == 0 {
		return
	}
	number := func(at int) int { return int(binary.BigEndian.Uint16(page[at:])) }
	pointersEnd, cellsStart := header+2*number(3), number(5)
	if pointersEnd > cellsStart || cellsStart > len(page) || (pointersEnd == header && cellsStart != len(page)) {
		return
	}
	for at := header; at < pointersEnd; at += 2 {
		if cell := number(at); cell < cellsStart || cell >= len(page) {
			return
		}
	}
	clear(page[pointersEnd:cellsStart])
}
