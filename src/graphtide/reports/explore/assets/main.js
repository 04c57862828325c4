document.title = `${content.title} · graphtide`;
byId("title").textContent = content.title;
byId("summary").textContent = content.summary;
byId("clusters-note").textContent = content.clusters_note;
startPanels();
Promise.all([startMap(), startHistory()]).then(() => (document.body.dataset.ready = "yes"));
