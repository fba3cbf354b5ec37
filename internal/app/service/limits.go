package service

// PageBytes is the size at which a page of results ends. A page always holds at
// least one item, so it may pass this by the size of that item.
const PageBytes = 4 << 20
