package backend

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
)

const (
	mongoSchemaCollection = "sessiond_schema"
	mongoNamespaceExists  = 48
)

func (m *Mongo) installed(ctx context.Context, service string) (installedSchema, error) {
	var have struct {
		Version      int `bson:"version"`
		OldestReader int `bson:"oldestReader"`
	}
	err := m.Collection(mongoSchemaCollection).FindOne(ctx, bson.M{"_id": service}).Decode(&have)
	if errors.Is(err, mongo.ErrNoDocuments) {
		err = nil
	}
	return installedSchema{version: have.Version, oldestReader: have.OldestReader}, err
}

// apply runs a JSON array of database commands. It takes no lock: each command
// is harmless to repeat or to race, and the version is recorded after the last.
func (m *Mongo) apply(ctx context.Context, step migration) (applied bool, err error) {
	var commands []bson.D
	if err := bson.UnmarshalExtJSON([]byte(step.script), false, &commands); err != nil {
		return false, err
	}
	for _, command := range commands {
		// RunCommand does not inherit the client's write concern.
		err := m.RunCommand(ctx, append(command, bson.E{Key: "writeConcern", Value: bson.M{"w": "majority"}})).Err()
		if refusal, _ := errors.AsType[mongo.CommandError](err); err != nil && refusal.Code != mongoNamespaceExists {
			return false, err
		}
	}
	result, err := m.Collection(mongoSchemaCollection).UpdateOne(ctx, bson.M{"_id": step.service},
		bson.M{"$max": bson.M{"version": step.version, "oldestReader": step.oldestReader}}, options.UpdateOne().SetUpsert(true))
	return err == nil && result.ModifiedCount+result.UpsertedCount > 0, err
}

// mongoScript does in mongosh what apply does.
func mongoScript(step migration) string {
	return fmt.Sprintf(`// %[1]s, version %[2]d. Give mongosh a URL that names the database (%[3]s, unless the store URL has another).
for (const command of %[4]s) {
  try {
    db.runCommand({...command, writeConcern: {w: "majority"}});
  } catch (error) {
    if (error.code !== %[5]d) throw error; // The collection exists.
  }
}
db.getCollection(%[6]q).updateOne({_id: %[1]q}, {$max: {version: %[2]d, oldestReader: %[7]d}},
  {upsert: true, writeConcern: {w: "majority"}});

`, step.service, step.version, mongoDatabase, strings.TrimSpace(step.script), mongoNamespaceExists, mongoSchemaCollection, step.oldestReader)
}
