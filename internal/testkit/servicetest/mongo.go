package servicetest

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"

	"aimon.example/sessiond.git/internal/storage/backend"
	"aimon.example/sessiond.git/internal/testkit/testdb"
)

// MongoNames returns the names in a database: "collection.field type" for each field that
// a document has, "collection index (fields) options" for an index, and "collection capped size".
func MongoNames(t testing.TB, db *backend.Mongo) []string {
	t.Helper()
	collections, err := db.ListCollectionSpecifications(t.Context(), bson.M{"name": bson.M{"$ne": "sessiond_schema"}})
	require.NoError(t, err)
	names := map[string]bool{}
	for _, collection := range collections {
		size, capped := collection.Options.Lookup("size").AsInt64OK()
		if capped {
			names[fmt.Sprint(collection.Name, " capped ", size)] = true
		}
		indexes, _ := mongoIndexes(t, db, collection.Name)
		for _, index := range indexes {
			names[collection.Name+" "+index] = true
		}
		for _, document := range MongoDocuments(t, db, collection.Name, bson.M{}) {
			addMongoFields(t, names, collection.Name, document)
		}
	}
	return slices.Sorted(maps.Keys(names))
}

// RequireFrozenMongo fails unless MongoNames finds exactly the names given, which are separated by commas and lines.
// The test must have stored every optional field by then.
func RequireFrozenMongo(t *testing.T, storeURL string, byCollection map[string]string) {
	t.Helper()
	db := Open(t, storeURL).Mongo
	var want []string
	for collection, names := range byCollection {
		_, sharded := mongoIndexes(t, db, collection)
		require.Equal(t, testdb.MongoSharded() && !strings.Contains(names, "capped"), sharded, "whether %s is sharded", collection)
		for _, name := range strings.FieldsFunc(names, func(r rune) bool { return r == ',' || r == '\n' }) {
			if name = strings.TrimSpace(name); strings.HasPrefix(name, ".") {
				want = append(want, collection+name)
			} else if name != "" {
				want = append(want, collection+" "+name)
			}
		}
	}
	slices.Sort(want)
	require.Equal(t, want, MongoNames(t, db), "stored names are frozen: a change here needs a data migration")
}

func mongoIndexes(t testing.TB, db *backend.Mongo, collection string) (described []string, sharded bool) {
	t.Helper()
	cursor, err := db.Collection(collection).Indexes().List(t.Context())
	require.NoError(t, err)
	var indexes []struct {
		Name    string
		Key     bson.D
		TTL     *int     `bson:"expireAfterSeconds"`
		Partial bson.Raw `bson:"partialFilterExpression"`
	}
	require.NoError(t, cursor.All(t.Context(), &indexes))
	for _, index := range indexes {
		if index.Key[0].Value == "hashed" {
			sharded = true
			continue
		}
		var fields []string
		for _, key := range index.Key {
			require.EqualValues(t, 1, key.Value, "indexes ascend")
			fields = append(fields, key.Key)
		}
		text := fmt.Sprintf("%s (%s)", index.Name, strings.Join(fields, " "))
		if index.TTL != nil {
			text += fmt.Sprint(" ttl ", *index.TTL)
		}
		if index.Partial != nil {
			text += " partial"
		}
		if index.Name != backend.MongoByID {
			described = append(described, text)
		}
	}
	return described, sharded
}

var mongoTypes = map[bson.Type]string{
	bson.TypeString: "string", bson.TypeInt32: "int32", bson.TypeInt64: "int64", bson.TypeDateTime: "date", bson.TypeBinary: "binary",
	bson.TypeBoolean: "bool", bson.TypeNull: "null", bson.TypeObjectID: "objectId",
}

func addMongoFields(t testing.TB, names map[string]bool, path string, document bson.Raw) {
	t.Helper()
	fields, err := document.Elements()
	require.NoError(t, err)
	for _, field := range fields {
		switch name, value := path+"."+field.Key(), field.Value(); value.Type {
		case bson.TypeEmbeddedDocument:
			addMongoFields(t, names, name, value.Document())
		case bson.TypeArray:
			addMongoFields(t, names, name+"[]", value.Array().Index(0).Document())
		default:
			names[name+" "+mongoTypes[value.Type]] = true
		}
	}
}

// MongoDocuments returns the documents that match.
func MongoDocuments(t testing.TB, db *backend.Mongo, collection string, filter bson.M) (documents []bson.Raw) {
	t.Helper()
	cursor, err := db.Collection(collection).Find(t.Context(), filter)
	require.NoError(t, err)
	require.NoError(t, cursor.All(t.Context(), &documents))
	return documents
}

// InsertMongo stores an array of documents that is written in Extended JSON.
func InsertMongo(t testing.TB, db *backend.Mongo, collection, documents string) {
	t.Helper()
	var parsed []bson.D
	require.NoError(t, bson.UnmarshalExtJSON([]byte(documents), false, &parsed))
	_, err := db.Collection(collection).InsertMany(t.Context(), parsed)
	require.NoError(t, err)
}

// MongoBytes returns the size of a database's documents, before compression.
func MongoBytes(t testing.TB, db *backend.Mongo) int64 {
	t.Helper()
	stats, err := db.RunCommand(t.Context(), bson.M{"dbStats": 1}).Raw()
	require.NoError(t, err)
	return stats.Lookup("dataSize").AsInt64()
}
