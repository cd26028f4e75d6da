// One run, kept current: the report's sections, and those through which a person steers.

const COST_MILLISECONDS = 3000; // calls are paid for between two events, too

async function showRun(name) {
  document.title = `${name}: Evolver`;
  const [badge, trouble] = [html("div", { id: "state" }), html("p.bad", { id: "trouble" })];
  const data = { skills: [] };
  const orError = (asking) => asking.catch(({ message }) => ({ error: message }));
  const host = {
    live: true,
    detail: ({ sha }) => orError(askRun(`/candidates/${sha}`)),
    trial: ({ key }) => orError(askRun(`/trials/${key}`)),
    actions: (candidate) => candidateActions(candidate, data),
  };
  const [standing, verdict, ...rest] = SECTIONS;
  const show = mount(
    host,
    [html("a", { href: address() }, html("strong", "Runs")), html("span", name), badge],
    [
      standing,
      { id: "review", name: "Review", view: reviewView, reads: ["review"], bare: true },
      verdict,
      { id: "steer", name: "Steer", view: steerView, reads: ["state", "steering"] },
      { id: "skills", name: "Skills", view: () => skillsView(data, update), reads: ["skills"] },
      ...rest,
    ],
  );
  document.querySelector("main").prepend(trouble);

  function update(news) {
    Object.assign(data, news);
    put(badge, stateBadge(data.state));
    put(trouble, !data.run && data.state.why);
    if (!data.run) return;
    data.over = data.run.finished || data.run.imported;
    show(data);
  }

  let socket = null;
  let stale = true;
  let askedAt = 0;
  let statuses = 0;
  function listen() {
    const query = address({ run: name, after: data.position });
    socket = new WebSocket(`ws://${location.host}/ws/run${query}`);
    socket.onmessage = (message) => {
      const { kind, ...status } = JSON.parse(message.data);
      stale ||= kind !== "Status" || status.state.name !== data.state.name;
      if (kind !== "Status") return;
      statuses += 1;
      update(status);
    };
    socket.onclose = () => ([socket, stale] = [null, true]);
  }

  async function catchUp() {
    [stale, askedAt] = [false, performance.now()];
    const [first, heard] = [!data.run, statuses];
    let news;
    try {
      news = await askRun("");
    } catch (error) {
      stale = true;
      return update({ state: outOfTouch(error) });
    }
    // The socket's word may be newer than this answer's.
    const { state, review, steering, running, ...views } = news;
    update(statuses === heard ? news : views);
    if (first) revealWanted();
    if (!socket) listen();
    orError(askRun("/skills")).then((skills) => update({ skills }));
  }
  const isDue = () => data.state.alive && performance.now() > askedAt + COST_MILLISECONDS;
  for (;;) await paced(() => (stale || isDue()) && catchUp(), 400);
}

if (asked.has("run")) showRun(asked.get("run"));
else showRuns();
