package batch

import (
	"errors"
	"slices"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/warrenmq/warren/storage/model"
)

// merge sends the inputs in order, all but the first during a flush, and returns the flushes and each call's error.
func merge(t *testing.T, limit int, fail func([]int) error, inputs ...int) (flushes [][]int, errs []error) {
	errs = make([]error, len(inputs))
	synctest.Test(t, func(t *testing.T) {
		gate := make(chan struct{})
		merger := Merger[string, int, int]{Limit: limit, Flush: func(_ string, in []int) ([]int, error) {
			<-gate
			flushes = append(flushes, in)
			return in, fail(in)
		}}
		var calls sync.WaitGroup
		for i, input := range inputs {
			calls.Go(func() {
				var out int
				if out, errs[i] = merger.Do("key", input); errs[i] == nil && out != input {
					t.Errorf("call %d got the result of %d", input, out)
				}
			})
			synctest.Wait()
		}
		close(gate)
		calls.Wait()
		synctest.Wait()
		if len(merger.lanes) != 0 {
			t.Error("an idle key is still held")
		}
	})
	return flushes, errs
}

func TestCallsDuringAFlushShareTheNextUpToTheLimit(t *testing.T) {
	flushes, _ := merge(t, 3, func([]int) error { return nil }, 1, 2, 3, 4, 5)
	if want := [][]int{{1}, {2, 3, 4}, {5}}; !slices.EqualFunc(flushes, want, slices.Equal) {
		t.Errorf("the flushes are %v, want %v", flushes, want)
	}
}

func TestAnUnforeseenErrorFailsOnlyTheCallThatCausesIt(t *testing.T) {
	poison := errors.New("poison")
	_, errs := merge(t, 9, func(in []int) error {
		if slices.Contains(in, 3) {
			return poison
		}
		return nil
	}, 1, 2, 3, 4)
	if !slices.Equal(errs, []error{nil, nil, poison, nil}) {
		t.Errorf("the errors are %v", errs)
	}
}

func TestAFlushWithAnUnknownOutcomeIsNotRepeated(t *testing.T) {
	flushes, errs := merge(t, 9, func([]int) error { return model.Errorf(model.OutcomeUnknown, "") }, 1, 2, 3)
	if len(flushes) != 2 || slices.Contains(errs, nil) {
		t.Errorf("the flushes are %v, and the errors %v", flushes, errs)
	}
}

func TestAHeavyCallWaitsOnlyForAnotherHeavyOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		gate, begun := make(chan struct{}), make(chan []int, 4)
		merger := Merger[string, int, int]{Limit: 9, Parallel: 3, Light: func(in int) bool { return in < 0 }, Flush: func(_ string, in []int) ([]int, error) {
			begun <- in
			<-gate
			return in, nil
		}}
		for _, input := range []int{-1, -2, 3, 4} {
			go func() { _, _ = merger.Do("key", input) }()
			synctest.Wait()
		}
		if len(begun) != 2 || !slices.Equal(<-begun, []int{-1}) || !slices.Equal(<-begun, []int{-2, 3}) {
			t.Error("want the flushes [-1] and [-2 3] under way, and 4 waiting")
		}
		close(gate)
	})
}
