package store

import (
	"context"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"aimon.example/sessiond.git/internal/storage/backend"
	"aimon.example/sessiond.git/internal/storage/cas"
)

const mongoBySession = "by_session"

type mongoStore struct {
	db    *backend.Mongo
	tasks backend.MongoCollection
}

func newMongoStore(db *backend.Mongo) mongoStore { return mongoStore{db, db.Use("background_task")} }

// A BSON string may hold NUL, so the frozen fields keep users' text exactly.
// The default tenant is a missing field, as in another implementation's tasks.
type mongoTask struct {
	Key          string      `bson:"_id"`
	SubagentName string      `bson:"subagentName"`
	Description  string      `bson:"description"`
	State        string      `bson:"state"`
	OutputOffset int64       `bson:"outputOffset"`
	Owner        *mongoOwner `bson:"owner,omitempty"`
	ContextID    string      `bson:"contextId,omitempty"`
	StartedAt    *time.Time  `bson:"startTime"`
	EndedAt      *time.Time  `bson:"endTime,omitempty"`
	HeartbeatAt  *time.Time  `bson:"lastHeartbeat,omitempty"`
	Tenant       string      `bson:"tenant,omitempty"`
	SessionID    string      `bson:"sessionId,omitempty"`
	Generation   int64       `bson:"generation"`
	ExecutionID  string      `bson:"executionId,omitempty"`
	Revision     int64       `bson:"revision"`
	LostInput    string      `bson:"lostInput,omitempty"`
	NoticeDueAt  *time.Time  `bson:"noticeDue,omitempty"`
}

type mongoOwner struct {
	Type string `bson:"type"`
	ID   string `bson:"id"`
	Name string `bson:"displayName"`
}

func (d mongoTask) task() *Task {
	t := &Task{
		Key: d.Key, Tenant: d.Tenant, SessionID: d.SessionID, Generation: d.Generation, ExecutionID: d.ExecutionID, ContextID: d.ContextID,
		SubagentName: d.SubagentName, Description: d.Description, OutputOffset: d.OutputOffset, StartedAt: d.StartedAt, LostInput: d.LostInput,
		Progress: Progress{Revision: d.Revision, State: d.State, EndedAt: d.EndedAt, HeartbeatAt: d.HeartbeatAt, NoticeDueAt: d.NoticeDueAt},
	}
	if d.Owner != nil {
		t.Owner, t.OwnerName = Owner{Type: d.Owner.Type, ID: d.Owner.ID}, d.Owner.Name
	}
	return t
}

func (s mongoStore) Now(ctx context.Context) (time.Time, error) { return s.db.Now(ctx) }

func (s mongoStore) Put(ctx context.Context, t *Task, ifAbsent bool) error {
	d := mongoTask{
		Key: t.Key, Tenant: t.Tenant, SessionID: t.SessionID, Generation: t.Generation, ExecutionID: t.ExecutionID, ContextID: t.ContextID,
		SubagentName: t.SubagentName, Description: t.Description, OutputOffset: t.OutputOffset, StartedAt: t.StartedAt,
		Revision: t.Revision, State: t.State, EndedAt: t.EndedAt, HeartbeatAt: t.HeartbeatAt, LostInput: t.LostInput, NoticeDueAt: t.NoticeDueAt,
	}
	if t.HasOwner() {
		d.Owner = &mongoOwner{Type: t.Owner.Type, ID: t.Owner.ID, Name: t.OwnerName}
	}
	return s.db.Contend(ctx, func(ctx context.Context) error {
		if !ifAbsent {
			_, err := s.tasks.ReplaceOne(ctx, bson.M{"_id": t.Key}, d, options.Replace().SetUpsert(true))
			return err
		}
		_, err := s.tasks.InsertOne(ctx, d)
		if mongo.IsDuplicateKeyError(err) {
			return cas.ErrConflict
		}
		return err
	})
}

func (s mongoStore) Load(ctx context.Context, key string) (*Task, time.Time, error) {
	var d mongoTask
	found, now, err := s.tasks.Load(ctx, key, &d)
	if err != nil || !found {
		return nil, now, err
	}
	return d.task(), now, nil
}

func (s mongoStore) SaveProgress(ctx context.Context, key string, expected int64, p Progress) error {
	return s.tasks.Swap(ctx, backend.MongoSwap{ID: key, Revision: expected, Update: backend.MongoSet(bson.M{
		"revision": p.Revision, "state": p.State, "endTime": backend.MongoOptional(p.EndedAt), "lastHeartbeat": backend.MongoOptional(p.HeartbeatAt),
		"noticeDue": backend.MongoOptional(p.NoticeDueAt),
	})})
}

func mongoConditions(f Filter) (index string, filter bson.M) {
	index, filter = "by_tenant", bson.M{"tenant": backend.MongoOptional(f.Tenant), "_id": bson.M{"$gt": f.AfterKey}}
	if f.ContextID != "" {
		index, filter["contextId"] = "by_tenant_context", f.ContextID
	}
	if f.SessionID != "" {
		index, filter["sessionId"] = mongoBySession, f.SessionID
	}
	if f.State != "" {
		filter["state"] = f.State
	}
	if f.Owner != (Owner{}) {
		filter["owner.type"], filter["owner.id"] = f.Owner.Type, f.Owner.ID
	}
	return index, filter
}

func (s mongoStore) List(ctx context.Context, f Filter, limit, maxBytes int) (page []*Task, more bool, err error) {
	index, filter := mongoConditions(f)
	pipeline := []bson.M{{"$match": filter}, backend.MongoOrder("_id"), {"$limit": limit + 1}}
	err = s.tasks.Scan(ctx, index, pipeline, func(ctx context.Context, cursor *mongo.Cursor) error {
		for size := 0; cursor.Next(ctx); size += page[len(page)-1].size() {
			if more = len(page) == limit || size >= maxBytes; more {
				break
			}
			var d mongoTask
			if err := cursor.Decode(&d); err != nil {
				return err
			}
			page = append(page, d.task())
		}
		return nil
	})
	return page, more, err
}

func (s mongoStore) Remove(ctx context.Context, key string) error {
	_, err := s.tasks.Remove(ctx, backend.MongoByID, bson.M{"_id": key})
	return err
}

func (s mongoStore) Erase(ctx context.Context, tenant, sessionID string, generation int64) error {
	_, err := s.tasks.Remove(ctx, mongoBySession,
		bson.M{"tenant": backend.MongoOptional(tenant), "sessionId": sessionID, "generation": bson.M{"$lte": generation}})
	return err
}

func (s mongoStore) Silent(ctx context.Context, silentFor time.Duration, limit int) ([]string, error) {
	return s.tasks.Due(ctx, backend.MongoDue{
		Index: "by_state_heartbeat", Among: bson.M{"state": bson.M{"$in": bson.A{Pending, Running}}}, Field: "lastHeartbeat", Age: silentFor,
	}, limit)
}

func (s mongoStore) DueNotices(ctx context.Context, limit int) ([]string, error) {
	return s.tasks.Due(ctx, backend.MongoDue{Index: "by_notice_due", Field: "noticeDue"}, limit)
}
