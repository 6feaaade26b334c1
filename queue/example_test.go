package queue_test

import (
	"context"
	"fmt"

	"github.com/spinwright/spinwright/queue"
)

func ExampleBounded() {
	ctx := context.Background()
	jobs := queue.NewBounded[string](2)
	go func() {
		defer jobs.Close()
		for _, job := range []string{"parse", "plan", "execute"} {
			if err := jobs.Send(ctx, job); err != nil {
				return
			}
		}
	}()
	for {
		job, err := jobs.Receive(ctx)
		if err != nil {
			fmt.Println(err)
			return
		}
		fmt.Println(job)
	}
	// Output:
	// parse
	// plan
	// execute
	// queue: closed
}

func ExampleBounded_ReceiveBatch() {
	ctx := context.Background()
	rows := queue.NewBounded[int](1024)
	if _, err := rows.SendBatch(ctx, []int{1, 2, 3, 4, 5}); err != nil {
		return
	}
	rows.Close()

	batch := make([]int, 3)
	for {
		n, err := rows.ReceiveBatch(ctx, batch)
		if err != nil {
			return
		}
		fmt.Println(batch[:n])
	}
	// Output:
	// [1 2 3]
	// [4 5]
}
