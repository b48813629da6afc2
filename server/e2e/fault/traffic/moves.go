//go:build fault || compat

package traffic

import (
	"context"
	"math/rand/v2"
	"time"

	"github.com/warrenmq/warren/api"
	"github.com/warrenmq/warren/server/e2e/fault/history"
)

// unstaging moves messages from staged to unstaged, and often stops partway. It follows no cursor, since its next round takes the rest.
func unstaging(_ context.Context, c client, random *rand.Rand) error {
	time.Sleep(time.Duration(random.Int64N(int64(200 * time.Millisecond))))
	request := api.MoveMessagesRequest{
		Destination: unstaged,
		Filter:      api.MessageFilter{States: []api.MessageState{api.MessageStateReady, api.MessageStateBlocked, api.MessageStateDelayed}},
	}
	if random.IntN(2) == 0 {
		request.MaxMessages = new(1 + random.IntN(20))
	}
	var result api.MoveMessagesResult
	err := c.call("queues/"+staged+"/messages/move", request, &result)
	if err == nil {
		c.recorder.Moved(history.Move{Source: staged, Destination: unstaged, Count: result.Moved})
	}
	return err
}
