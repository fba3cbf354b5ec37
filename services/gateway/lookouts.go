package gateway

import "sync"

// lookouts keeps one post for each agent that has parked workers. The zero value is ready to use.
type lookouts struct {
	mu    sync.Mutex
	posts map[string]*lookoutPost
}

type lookoutPost struct {
	taken   chan struct{}
	waiting int
}

// join returns the agent's post, which has room for one: send to take it, and receive to give it up.
func (l *lookouts) join(agentKey string) (post chan struct{}, leave func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.posts == nil {
		l.posts = map[string]*lookoutPost{}
	}
	p := l.posts[agentKey]
	if p == nil {
		p = &lookoutPost{taken: make(chan struct{}, 1)}
		l.posts[agentKey] = p
	}
	p.waiting++
	return p.taken, func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		if p.waiting--; p.waiting == 0 {
			delete(l.posts, agentKey)
		}
	}
}
