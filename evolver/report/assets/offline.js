// The report as a file: all of its data is in the page.

const embedded = JSON.parse(document.getElementById("data").textContent);
const title = [html("strong", "Evolver"), html("span", embedded.run.name)];
mount({ detail: ({ sha }) => embedded.details[sha] }, title)(embedded);
revealWanted();
