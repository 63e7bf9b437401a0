package result

import "testing"

func TestTotalAndAddLeaveNoPartOut(t *testing.T) {
	for part := range partCount {
		var one, sum Breakdown
		one[part] = 1
		sum.Add(&one)
		if sum != one || one.Total() != 1 {
			t.Errorf("%s: the sum is %v and the total %v", part, sum, one.Total())
		}
	}
}
