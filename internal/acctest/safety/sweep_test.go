package safety

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"google.golang.org/api/storage/v1"
	"google.golang.org/grpc/codes"

	"github.com/deadletter/terraform-provider-deadletter/internal/acctest"
	"github.com/deadletter/terraform-provider-deadletter/internal/sandbox"
)

// The sweep gives each fault point a project of its own, so that one run of the CLI meets many at once.

// scenario is one operation to sweep. In each the metrics lag, a publisher sends a message ahead of every write,
// and a consumer leases and nacks what it can.
type scenario struct {
	name          string
	before, after []string // the pipeline's lines; a nil before is no pipeline yet
	arrange       func(*site)
	// pushes has the subscription push to an endpoint that fails every other message.
	pushes bool
	// noSamples has an idle subscription give no samples at all.
	noSamples bool

	destroy, replace, rename bool
	// refusal is what the operation has to be refused with, however often it is tried.
	refusal string
	// continuous is set where the pipeline must receive every message, at whatever moment it is published.
	continuous bool
	objects    []string
	keepsGrant bool // of the consumer, on the subscription
}

func scenarios() []scenario {
	backlog := func(s *site) {
		for range 5 {
			s.send("orders", true)
		}
		s.struggle()
	}
	renamed := []string{"topics/orders", "topics/shipper-dlq", "subscriptions/shipper", "subscriptions/shipper-dlq-sub"}
	return []scenario{
		{
			name: "repair", before: []string{}, continuous: true, keepsGrant: true, objects: workerObjects(),
			arrange: func(s *site) {
				backlog(s)
				s.DeleteTopic("worker-dlq")
				s.Revoke(s.SubscriptionPath("worker"), acctest.Subscriber, s.Agent())
			},
		},
		{
			name: "repair of an orphan", before: []string{"maximum_backoff = \"0s\"", "minimum_backoff = \"0s\""}, noSamples: true,
			keepsGrant: true, objects: workerObjects(),
			arrange: func(s *site) { s.DeleteTopic("orders") },
		},
		{
			name: "create", after: []string{"alert {}", `archive { bucket = each.key }`}, noSamples: true,
			objects: append(workerObjects(), "subscriptions/worker-dlq-archive"),
		},
		{
			name: "new dead-letter topic", before: []string{}, arrange: backlog, continuous: true, keepsGrant: true, noSamples: true,
			after:   []string{`dead_letter_topic = "graveyard"`, "max_delivery_attempts = 7", `labels = { team = "a" }`, "alert {}"},
			objects: []string{"topics/orders", "topics/graveyard", "subscriptions/worker", "subscriptions/worker-dlq-sub"},
		},
		{
			name: "filter", before: []string{}, after: []string{euFilter, consent},
			arrange: backlog, continuous: true, keepsGrant: true, objects: workerObjects(),
		},
		{
			name: "filter that drops", before: []string{}, after: []string{`filter = "attributes.region = \"ue\""`, consent},
			arrange: backlog, refusal: "do not pass the new filter", continuous: true, keepsGrant: true, objects: workerObjects(),
		},
		{
			name: "retention", before: []string{}, after: []string{`message_retention_duration = "1d"`},
			arrange: backlog, continuous: true, keepsGrant: true, objects: workerObjects(),
		},
		{
			name: "rename", before: []string{}, rename: true,
			arrange: backlog, continuous: true, keepsGrant: true, objects: renamed,
		},
		{
			name: "replace with push", before: []string{}, replace: true, pushes: true,
			arrange: backlog, continuous: true, keepsGrant: true, objects: workerObjects(),
		},
		{
			name: "destroy with hidden messages", before: []string{}, destroy: true, refusal: "Messages are waiting",
			arrange: backlog, continuous: true, keepsGrant: true, objects: workerObjects(),
		},
		{name: "destroy", before: []string{}, destroy: true, noSamples: true},
	}
}

func (sc scenario) finalName() string {
	if sc.rename {
		return "shipper"
	}
	return "worker"
}

// point is the nth call of a method on a resource, in which the project's id is left out.
type point struct {
	planning, write  bool
	method, resource string
	nth              int
}

func (p point) String() string { return fmt.Sprintf("%s %s #%d", p.method, p.resource, p.nth) }

type way string

const (
	none        way = ""
	errorBefore way = "error before the effect"
	errorAfter  way = "error after the effect"
	death       way = "process death"
)

func TestFaultSweep(t *testing.T) {
	var covered atomic.Int64
	t.Run("all", func(t *testing.T) {
		for i, sc := range scenarios() {
			t.Run(sc.name, func(t *testing.T) {
				t.Parallel()
				// The calls are the provider's, so the CLIs take turns rather than each meet every point.
				clis := acctest.CLIs(t)
				points := sc.run(t, clis[0], none, []point{{}}).recorded
				for j, w := range []way{errorBefore, errorAfter, death} {
					// A failure while planning stops the whole run, so those points have one of their own.
					for _, planning := range []bool{true, false} {
						// A read has no effect to come before or after, and a death there equals one after the last write.
						batch := slices.DeleteFunc(slices.Clone(points), func(p point) bool {
							return p.planning != planning || !p.write && w != errorBefore
						})
						sc.cover(t, clis[(i+j)%len(clis)], w, batch)
						covered.Add(int64(len(batch)))
					}
				}
				t.Logf("%d calls", len(points))
			})
		}
	})
	// Not t.Log, so that it shows without -v wherever the package's output does.
	fmt.Printf("The sweep covered %d fault points.\n", covered.Load())
}

// cover strikes every point. A point can be missed when a pull's time is up before it arrives, and is then tried again.
func (sc scenario) cover(t *testing.T, cli acctest.CLI, w way, points []point) {
	t.Helper()
	for try := 0; len(points) > 0; try++ {
		if try == 4 {
			t.Fatalf("%s: never reached %v", w, points)
		}
		points = sc.run(t, cli, w, points).missed()
	}
}

// batch is one world in which each point has a site.
type batch struct {
	t *testing.T
	scenario
	way    way
	points []point
	sites  []*site
	// endpoint is where a push subscription delivers.
	endpoint string

	mu       sync.Mutex
	planning bool
	armed    bool
	calls    *counter
	struck   []bool
	recorded []point
	release  chan struct{} // closed once the process is dead
}

// particular matches what differs from site to site in a resource's name.
var particular = regexp.MustCompile(`site-\d{3}|-[0-9a-f]{8}(-[a-z2-7]{8})?|/\d+$`)

// repeats is how many of a run's pulls and metric queries on one object are points. How often it polls varies.
const repeats = 3

func (b *batch) intercept(call sandbox.Call) sandbox.Fault {
	i := slices.IndexFunc(b.sites, func(s *site) bool { return strings.Contains(call.Resource, s.Project) })
	if i < 0 {
		return sandbox.Fault{}
	}
	s := b.sites[i]
	if call.Write {
		b.traffic(s, call)
	}

	b.mu.Lock()
	defer b.mu.Unlock()
	if !b.armed {
		return sandbox.Fault{}
	}
	resource := particular.ReplaceAllString(call.Resource, "*")
	here := point{b.planning, call.Write, call.Method, resource, b.calls.next(call.Method, s.Project+resource)}
	if polls := call.Method == "Pull" || call.Method == "ListTimeSeries"; !polls || here.nth <= repeats {
		b.recorded = append(b.recorded, here)
	}
	switch {
	case b.way == death && b.struck[i]:
		return sandbox.Fault{When: sandbox.Hang}
	case here != b.points[i] || b.struck[i]:
		return sandbox.Fault{}
	case b.way == death:
		return sandbox.Fault{Then: func() {
			b.mu.Lock()
			b.struck[i] = true
			b.mu.Unlock()
			<-b.release
		}}
	}
	b.struck[i] = true
	// The code is one that is not retried: a retried error never reaches the paths under test.
	if b.way == errorBefore {
		return sandbox.Fault{When: sandbox.Before, Code: codes.DataLoss}
	}
	return sandbox.Fault{When: sandbox.After, Code: codes.DataLoss}
}

// traffic comes ahead of each write: only a write changes the pipeline, so that meets every state it passes through.
func (b *batch) traffic(s *site, call sandbox.Call) {
	s.watch(call)
	if b.destroy && b.refusal == "" {
		// There would be no destroy unless the consumer kept up, and nothing were sent while a private copy is looked at.
		if !isScratch(call.Resource) {
			s.send("orders", false)
			s.consume()
		}
		return
	}
	s.send("orders", b.continuous)
	s.struggle()
}

func (b *batch) arm(armed, planning bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.armed, b.planning, b.calls = armed, planning, &counter{}
}

func (b *batch) missed() []point {
	b.mu.Lock()
	defer b.mu.Unlock()
	var missed []point
	for i, struck := range b.struck {
		if !struck {
			missed = append(missed, b.points[i])
		}
	}
	return missed
}

func (b *batch) config(name string, lines []string) string {
	var projects []string
	for _, s := range b.sites {
		projects = append(projects, `"`+s.Project+`"`)
	}
	common := []string{"for_each = toset([" + strings.Join(projects, ", ") + "])", "project = each.key"}
	if b.pushes {
		common = append(common, fmt.Sprintf("push_config { push_endpoint = %q }", b.endpoint))
	}
	return named(name, append(common, lines...)...)
}

// flags are those of the operation, which is also what the user runs again after a failure.
func (b *batch) flags() []string {
	flags := []string{fmt.Sprintf("-parallelism=%d", len(b.points)+1)}
	if b.destroy {
		flags = append(flags, "-destroy")
	}
	for _, s := range b.sites {
		if b.replace {
			flags = append(flags, fmt.Sprintf("-replace=%s[%q]", address, s.Project))
		}
	}
	return flags
}

// strike runs the CLI with the faults armed, and kills it once every site is held at its point or is past it.
func (b *batch) strike(ws *acctest.Workspace, planning bool, args ...string) acctest.Result {
	b.arm(true, planning)
	defer b.arm(false, false)
	run := ws.Start(args...)
	if b.way != death || planning != b.points[0].planning {
		return run.Wait()
	}
	defer close(b.release)
	finished := " complete after "
	if b.replace || b.rename {
		finished = "Creation complete after "
	}
	acctest.Eventually(b.t, "every site is held", func() bool {
		return !run.Running() || len(b.missed()) <= strings.Count(run.WaitForOutput("").Stdout, finished)
	})
	return run.Kill()
}

func (sc scenario) run(t *testing.T, cli acctest.CLI, w way, points []point) *batch {
	t.Helper()
	world := acctest.NewWorldWith(t, sandbox.Options{PullHold: sandbox.DefaultPullHold, MetricLag: metricLag, NoIdleSamples: sc.noSamples})
	defer world.Sandbox.Close()
	world.Sandbox.SetSpeed(0) // so that what is leased or in backoff stays hidden
	b := &batch{t: t, scenario: sc, way: w, points: points, struck: make([]bool, len(points)), release: make(chan struct{})}
	b.endpoint = flakyEndpoint(t)
	ws := b.prepare(world, cli)
	wide := b.flags()[0]
	wantEnd := func(result acctest.Result) {
		t.Helper()
		if sc.refusal == "" {
			result.Want(0)
		} else {
			result.Want(1, sc.refusal)
		}
	}

	world.Sandbox.Intercept(b.intercept)
	result := b.strike(ws, true, slices.Concat([]string{"plan", "-out=plan"}, b.flags())...)
	if !points[0].planning {
		result.Want(0)
		result = b.strike(ws, false, "apply", wide, "plan")
	}
	result.WantNot("bug in the provider")
	if w == none {
		wantEnd(result)
	}

	// A create that was killed after its last write has to be imported, as the error says.
	again := ws.TryApply(b.flags()...)
	if ids := printedImports(again); len(ids) > 0 {
		if sc.rename {
			again.Want(1, "apply -refresh-only")
			ws.Apply("-refresh-only", wide)
		}
		config, flags := b.config(sc.finalName(), b.after), b.flags()
		for _, id := range ids {
			instance := fmt.Sprintf("%s[%q]", address, strings.Split(id, "/")[1])
			config += importBlock(instance, id)
			flags = slices.DeleteFunc(flags, func(flag string) bool { return flag == "-replace="+instance })
		}
		again = ws.Config(config).TryApply(flags...)
	}
	wantEnd(again)
	world.Sandbox.Intercept(nil)
	if !sc.destroy && sc.refusal == "" {
		ws.Plan(wide).Want(0)
	}
	b.verify()
	return b
}

func (b *batch) prepare(world *acctest.World, cli acctest.CLI) *acctest.Workspace {
	buckets, err := storage.NewService(b.t.Context(), world.REST("/storage/v1/")...)
	for i := 0; i < len(b.points) && err == nil; i++ {
		s := newSite(world, fmt.Sprintf("site-%03d", i))
		b.sites = append(b.sites, s)
		_, err = buckets.Buckets.Insert(s.Project, &storage.Bucket{Name: s.Project}).Do()
	}
	if err != nil {
		b.t.Fatal(err)
	}
	ws := world.Workspace(cli, b.config("worker", b.before))
	if b.before != nil {
		ws.Apply("-parallelism=50")
		for _, s := range b.sites {
			s.Grant(s.SubscriptionPath("worker"), acctest.Subscriber, consumer)
			if b.arrange != nil {
				b.arrange(s)
			}
		}
	}
	if b.after == nil {
		b.after = b.before
	}
	return ws.Config(b.config(b.finalName(), b.after))
}

func (b *batch) verify() {
	b.t.Helper()
	want := slices.Sorted(slices.Values(append([]string{"topics/theirs", "subscriptions/theirs-sub"}, b.objects...)))
	for i, s := range b.sites {
		stands := len(b.objects) > 0
		if stands {
			s.send("orders", true)
		}
		problems := s.audit()
		if got := s.Objects(); !slices.Equal(got, want) {
			problems = append(problems, fmt.Sprintf("the objects are %v", got))
		}
		if b.keepsGrant && !slices.Contains(s.Members(s.SubscriptionPath(b.finalName()), acctest.Subscriber), consumer) {
			problems = append(problems, "the consumer's grant is gone")
		}
		if stands && s.forwardsTo(b.finalName()) == "" {
			problems = append(problems, "the pipeline does not forward")
		}
		if len(s.owed) == 0 {
			problems = append(problems, "nothing was published, so the books prove nothing")
		}
		for _, problem := range problems {
			b.t.Errorf("%s at %s: %s", b.way, b.points[i], problem)
		}
	}
}
