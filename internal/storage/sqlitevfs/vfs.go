// Package sqlitevfs keeps stale copies of rows out of a SQLite database's file.
//
// When SQLite moves rows between pages, it can leave copies in a page's unallocated space. secure_delete
// does not clear those, so they outlast the row. This VFS is the default one, except that it clears that
// space in each page that it writes to the database's file. SQLite never reads it.
//
// The database must have at most MaxPages, and auto_vacuum off, whose pages can start as a b-tree's do.
package sqlitevfs

import (
	"fmt"
	"sync"
	"unsafe"

	"modernc.org/libc"
	sqlite "modernc.org/sqlite/lib"
)

// Name is the value for a connection's vfs parameter.
const Name = "sessiond"

type (
	openFunc  = func(tls *libc.TLS, vfs, name, file uintptr, flags int32, outFlags uintptr) int32
	writeFunc = func(tls *libc.TLS, file, data uintptr, size int32, offset int64) int32
)

// fileMethods follows the default VFS's own data in each open file.
type fileMethods struct {
	sqlite.Tsqlite3_io_methods
	defaultWrite uintptr
}

// defaultVFS is the address of the VFS that does the work.
var defaultVFS uintptr

// Register makes the VFS known to SQLite, for the life of the process.
var Register = sync.OnceValue(func() error {
	tls := libc.NewTLS()
	defer tls.Close()
	name, err := libc.CString(Name)
	if err != nil {
		return err
	}
	defaultVFS = sqlite.Xsqlite3_vfs_find(tls, 0)
	address := libc.Xmalloc(tls, libc.Tsize_t(unsafe.Sizeof(sqlite.Tsqlite3_vfs{})))
	vfs := as[*sqlite.Tsqlite3_vfs](address)
	*vfs = *as[*sqlite.Tsqlite3_vfs](defaultVFS)
	vfs.FzName, vfs.FxOpen = name, as[uintptr, openFunc](open)
	vfs.FszOsFile += int32(unsafe.Sizeof(fileMethods{}))
	if code := sqlite.Xsqlite3_vfs_register(tls, address, 0); code != sqlite.SQLITE_OK {
		return fmt.Errorf("register the VFS: SQLite's error %d", code)
	}
	return nil
})

func open(tls *libc.TLS, _, name, file uintptr, flags int32, outFlags uintptr) int32 {
	vfs := as[*sqlite.Tsqlite3_vfs](defaultVFS)
	code := as[openFunc](vfs.FxOpen)(tls, defaultVFS, name, file, flags, outFlags)
	if code != sqlite.SQLITE_OK || flags&sqlite.SQLITE_OPEN_MAIN_DB == 0 {
		return code
	}
	opened, address := as[*sqlite.Tsqlite3_file](file), file+uintptr(vfs.FszOsFile)
	methods := as[*fileMethods](address)
	methods.Tsqlite3_io_methods = *as[*sqlite.Tsqlite3_io_methods](opened.FpMethods)
	methods.defaultWrite, methods.FxWrite = methods.FxWrite, as[uintptr, writeFunc](write)
	opened.FpMethods = address
	return code
}

// write gets one whole page, as every write to a database's file does.
func write(tls *libc.TLS, file, data uintptr, size int32, offset int64) int32 {
	zeroUnallocated(libc.GoBytes(data, int(size)))
	methods := as[*fileMethods](as[*sqlite.Tsqlite3_file](file).FpMethods)
	return as[writeFunc](methods.defaultWrite)(tls, file, data, size, offset)
}

// as converts between a pointer or a top-level function, and the uintptr in which the translated C code keeps one.
func as[To, From any](value From) To { return *(*To)(unsafe.Pointer(&value)) }
