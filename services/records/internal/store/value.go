package store

// eraseBatch is how many values one EraseValues removes.
const eraseBatch = 500

// expiryChunk is how many groups one transaction removes. Each may be large, and a call that is cut short must keep its progress.
const expiryChunk = 16

// inChunks calls remove until it has removed limit groups, or finds none.
func inChunks(limit int, remove func(limit int) (int, error)) (total int, err error) {
	for total < limit {
		removed, err := remove(min(limit-total, expiryChunk))
		if total += removed; err != nil || removed == 0 {
			return total, err
		}
	}
	return total, nil
}

// Fit returns how many of the values with these sizes, which come in order, the query takes.
func (q ValueQuery) Fit(sizes []int64) (count int) {
	for start := int64(0); count < min(len(sizes), q.Limit) && start < q.MaxBytes; count++ {
		start += sizes[count]
	}
	return count
}
