package notify

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"
)

// post sends an alert in Slack's format. Its errors name neither the URL nor its host.
func post(ctx context.Context, address string, alert Alert) error {
	// Slack reads these three as markup, and its imitators take any @ for a mention.
	plain := strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", "@", "@\u200b")
	body, err := json.Marshal(map[string]any{
		"text": plain.Replace(alert.Subject + "\n" + alert.Body), "mrkdwn": false, "parse": "none", "unfurl_links": false, "unfurl_media": false,
	})
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(body))
	if err != nil {
		return refusal{errors.New("its URL is not valid")}
	}
	request.Header.Set("Content-Type", "application/json")
	request.Close = true
	client := http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	response, err := client.Do(request)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return errors.New(strings.ReplaceAll(failure.Err.Error(), request.URL.Hostname(), "its host"))
	} else if err != nil {
		return err
	}
	defer response.Body.Close()
	code := response.StatusCode
	err = fmt.Errorf("it answered %d %s", code, http.StatusText(code))
	switch seconds, _ := strconv.Atoi(response.Header.Get("Retry-After")); {
	case code/100 == 2:
		return nil
	case code/100 == 5 || code == http.StatusTooManyRequests || code == http.StatusRequestTimeout:
		return busy{err, time.Duration(min(seconds, 60)) * time.Second}
	}
	return refusal{err}
}
