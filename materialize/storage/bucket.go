package storage

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/logging"
	"gocloud.dev/blob"
	"gocloud.dev/blob/s3blob"
	"gocloud.dev/gcerrors"
)

const (
	connectTimeout = 4 * time.Second
	answerTimeout  = 15 * time.Second
	// silenceTimeout also runs while a part is being sent, so it is long.
	silenceTimeout = 2 * time.Minute
	// writerKey marks an object with a token, by which a repeated request knows its own work.
	writerKey = "xform-writer"
	binary    = "application/octet-stream"
)

// bucket is one bucket of S3, or of a server that speaks its protocol.
type bucket struct {
	name  string
	blobs *blob.Bucket
}

func openBucket(ctx context.Context, name string) (*bucket, error) {
	client := awshttp.NewBuildableClient().WithReadTimeout(silenceTimeout).
		WithDialerOptions(func(d *net.Dialer) { d.Timeout = connectTimeout }).
		WithTransportOptions(func(t *http.Transport) {
			t.ResponseHeaderTimeout, t.MaxIdleConnsPerHost = answerTimeout, Transfers
		})
	settings, err := config.LoadDefaultConfig(ctx, config.WithHTTPClient(client), config.WithLogger(logging.Nop{}), config.WithRetryer(newRetryer))
	if err != nil {
		return nil, fmt.Errorf("cannot read the AWS settings for s3://%s: %w", name, err)
	}
	settings.Region = cmp.Or(settings.Region, "us-east-1")
	if enabled("AWS_SKIP_SIGNATURE") {
		settings.Credentials = aws.AnonymousCredentials{}
	} else if _, err := settings.Credentials.Retrieve(ctx); err != nil {
		// The error is left out because it can quote what a credential_process printed.
		return nil, cmp.Or(ctx.Err(), fmt.Errorf("found no AWS credentials for s3://%s; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, "+
			"or AWS_PROFILE, or AWS_SKIP_SIGNATURE=true for a public bucket", name))
	}
	service := s3.NewFromConfig(settings, func(o *s3.Options) {
		if o.BaseEndpoint != nil { // other servers seldom have a host name for each bucket, or the newer checksums
			o.UsePathStyle = !enabled("AWS_VIRTUAL_HOSTED_STYLE_REQUEST")
			o.RequestChecksumCalculation = aws.RequestChecksumCalculationWhenRequired
		}
	})
	blobs, err := s3blob.OpenBucket(ctx, service, name, &s3blob.Options{RequestChecksumCalculation: service.Options().RequestChecksumCalculation})
	return &bucket{name, blobs}, err
}

func enabled(variable string) bool { return strings.EqualFold(os.Getenv(variable), "true") }

// newRetryer repeats a request soon, and never one that has already waited in vain.
func newRetryer() aws.Retryer {
	return retry.NewStandard(func(o *retry.StandardOptions) {
		o.Backoff = retry.NewExponentialJitterBackoff(time.Second / 2)
		o.Retryables = append([]retry.IsErrorRetryable{retry.IsErrorRetryableFunc(func(err error) aws.Ternary {
			if failure, ok := errors.AsType[net.Error](err); ok && failure.Timeout() {
				return aws.FalseTernary
			}
			return aws.UnknownTernary
		})}, o.Retryables...)
	})
}

// explain keeps only the cause of an error, since a server's own words can quote the request.
func (b *bucket) explain(key string, err error) error {
	if err == nil || errors.Is(err, context.Canceled) {
		return err
	}
	location := "s3://" + b.name + "/" + key
	if answer, ok := errors.AsType[smithy.APIError](err); ok {
		switch code := answer.ErrorCode(); {
		case code == "NoSuchBucket":
			return fmt.Errorf("the bucket s3://%s does not exist", b.name)
		case code == "PermanentRedirect" || code == "MovedPermanently" || code == "AuthorizationHeaderMalformed":
			return fmt.Errorf("the bucket s3://%s is in another region; set AWS_REGION", b.name)
		case gcerrors.Code(err) == gcerrors.NotFound:
			return fmt.Errorf("%s: %w", location, fs.ErrNotExist)
		case gcerrors.Code(err) == gcerrors.FailedPrecondition:
			return fmt.Errorf("%s: %w", location, fs.ErrExist)
		default:
			return fmt.Errorf("%s: the server answered %s; check the AWS credentials and their permissions", location, code)
		}
	}
	if request, ok := errors.AsType[*url.Error](err); ok {
		return fmt.Errorf("cannot reach the server of %s: %v; check AWS_ENDPOINT_URL and the network", location, request.Err)
	}
	return fmt.Errorf("%s: %w", location, err)
}

func (b *bucket) list(ctx context.Context, folder string, options ListOptions) ([]Object, error) {
	if folder != "" {
		folder = Join(folder, "")
	}
	var objects []Object
	for pages := b.blobs.List(&blob.ListOptions{Prefix: folder}); ; {
		found, err := pages.Next(ctx)
		if errors.Is(err, io.EOF) {
			return objects, nil
		}
		if err != nil {
			return nil, b.explain(folder, err)
		}
		if name := strings.TrimPrefix(found.Key, folder); name != "" && !strings.HasSuffix(name, "/") && !skipped(name, options) {
			var raw types.Object
			found.As(&raw)
			objects = append(objects, Object{name, found.Size, found.ModTime, aws.ToString(raw.ETag)})
		}
	}
}

func skipped(name string, options ListOptions) bool {
	for i := range len(name) {
		if name[i] == '/' && options.Skip(name[:i], true) {
			return true
		}
	}
	return options.Skip(name, false)
}

func (b *bucket) stat(ctx context.Context, key string) (Object, error) {
	if key == "" || strings.HasSuffix(key, "/") {
		return Object{}, fmt.Errorf("s3://%s/%s: %w", b.name, key, fs.ErrNotExist)
	}
	found, err := b.blobs.Attributes(ctx, key)
	if err != nil {
		return Object{}, b.explain(key, err)
	}
	return Object{Size: found.Size, Modified: found.ModTime, Version: found.ETag}, nil
}

func (b *bucket) open(ctx context.Context, key string) (io.ReadCloser, error) {
	reader, err := b.blobs.NewReader(ctx, key, nil)
	if err != nil {
		return nil, b.explain(key, err)
	}
	return reader, nil
}

func (b *bucket) write(ctx context.Context, key string, data []byte, replace bool) error {
	token := rand.Text()
	options := &blob.WriterOptions{IfNotExist: !replace, ContentType: binary, Metadata: map[string]string{writerKey: token}}
	err := b.blobs.WriteAll(ctx, key, data, options)
	if gcerrors.Code(err) == gcerrors.FailedPrecondition {
		// If the answer to a first attempt was lost, the second met the first one's object.
		found, statErr := b.blobs.Attributes(ctx, key)
		if statErr == nil && found.Metadata[writerKey] == token {
			return nil
		}
		if statErr != nil && gcerrors.Code(statErr) != gcerrors.NotFound {
			err = statErr
		}
	}
	return b.explain(key, err)
}

func (b *bucket) upload(ctx context.Context, file, key string) error {
	content, err := os.Open(file)
	if err != nil {
		return err
	}
	defer content.Close()
	return b.explain(key, b.blobs.Upload(ctx, key, content, &blob.WriterOptions{ContentType: binary}))
}

func (b *bucket) remove(ctx context.Context, key string) error {
	if err := b.explain(key, b.blobs.Delete(ctx, key)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
