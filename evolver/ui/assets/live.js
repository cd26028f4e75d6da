// One run, kept current: the report's sections, and those through which a person steers.

async function showRun(name) {
  document.title = `${name}: Evolver`;
  const [state, trouble] = [html("div", { id: "state" }), outcomeLine()];
  const steering = { hints: [], pinned: [], banned: [], unread: [] };
  const data = { running: false, review: null, steering, skills: [] };
  const host = {
    detail: ({ sha }) => askRun(`/candidates/${sha}`).catch(({ message }) => ({ error: message })),
    actions: (candidate) => candidateActions(candidate, data),
  };
  const [verdict, ...rest] = SECTIONS;
  const show = mount(
    host,
    [html("a", { href: address() }, html("strong", "Runs")), html("span", name), state],
    [
      { id: "review", name: "Review", view: reviewView, reads: ["review"], bare: true },
      verdict,
      { id: "steer", name: "Steer", view: steerView, reads: ["over", "steering", "running"] },
      { id: "skills", name: "Skills", view: () => skillsView(data, update), reads: ["skills"] },
      ...rest,
    ],
  );
  trouble.element.id = "trouble";
  document.querySelector("main").prepend(trouble.element);

  function update(news) {
    Object.assign(data, news);
    data.over = data.run.finished || data.run.imported;
    put(state, stateBadge({ ...data.run, running: data.running, review: data.review }));
    show(data);
  }

  let socket = null;
  let stale = true;
  function listen() {
    const query = address({ run: name, after: data.position });
    socket = new WebSocket(`ws://${location.host}/ws/run${query}`);
    socket.onmessage = (message) => {
      const { kind, ...status } = JSON.parse(message.data);
      if (kind === "Status") update(status);
      else stale = true;
    };
    socket.onclose = () => ([socket, stale] = [null, true]);
  }

  async function catchUp() {
    stale = false;
    try {
      update(await askRun(""));
    } catch (error) {
      stale = true;
      throw error;
    }
    if (!socket) listen();
    askRun("/skills")
      .catch(({ message }) => ({ error: message }))
      .then((skills) => update({ skills }));
  }
  for (;;) await paced(() => stale && trouble.attempt(catchUp), 400);
}

if (asked.has("run")) showRun(asked.get("run"));
else showRuns();
