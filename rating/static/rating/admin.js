"use strict";

const CHART_COLOURS = ["#8b5cf6", "#f59e0b", "#0ea5e9", "#22c55e", "#ec4899", "#64748b"];
const MONTHS = "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec".split(" ");

function drawChart(canvas) {
  const chart = JSON.parse(canvas.dataset.rbChart);
  const isNumeric = typeof chart.labels[0] === "number";
  const axis = (title) => ({
    stacked: chart.type === "bar",
    title: { display: Boolean(title), text: title, color: "#8b93a1" },
    grid: { color: "#8b93a126" },
    ticks: { color: "#8b93a1" },
  });
  const x = axis(chart.x_title);
  if (chart.labels.length > 15) Object.assign(x.ticks, { maxRotation: 0, autoSkipPadding: 16 });
  const datasets = Object.entries(chart.series).map(([label, data], index) => {
    const colour = CHART_COLOURS[index % CHART_COLOURS.length];
    return { label, data, backgroundColor: colour, borderColor: colour, borderWidth: chart.type === "line" ? 2 : 0, pointRadius: 0 };
  });
  new Chart(canvas, {
    type: chart.type,
    data: { labels: chart.labels, datasets },
    options: {
      animation: false,
      maintainAspectRatio: false,
      interaction: { mode: "index", intersect: false },
      plugins: { legend: { display: datasets.length > 1 && !canvas.closest(".rb-small-charts"), labels: { color: "#8b93a1", boxWidth: 12 } } },
      scales: {
        x: { ...x, type: isNumeric ? "linear" : "category", bounds: "data" },
        y: { ...axis(chart.y_title), beginAtZero: true },
      },
    },
  });
}

// Arrow keys and Enter move between rows, and a block copied from a spreadsheet is pasted across cells.
function enhanceGrid(form) {
  const inputAt = (from, down, right) => {
    const rows = [...form.querySelectorAll("tbody tr:has(.editable)")];
    const cell = from.closest("td");
    return rows[rows.indexOf(cell.parentElement) + down]?.cells[cell.cellIndex + right]?.querySelector(":scope.editable > *");
  };
  const countUnsaved = () => form.querySelectorAll(".unsaved").length;

  form.addEventListener("input", ({ target }) => {
    target.closest("td").classList.toggle("unsaved", target.value !== target.defaultValue);
    const count = countUnsaved();
    form.querySelector("[data-rb-unsaved]").textContent = count ? `${count} unsaved ${count === 1 ? "cell" : "cells"}` : "";
  });
  form.addEventListener("keydown", (event) => {
    const down = { ArrowDown: 1, Enter: 1, ArrowUp: -1 }[event.key];
    if (!down || !event.target.matches("td input") || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    const next = inputAt(event.target, down, 0);
    next?.focus();
    next?.select?.();
  });
  form.addEventListener("paste", (event) => {
    const text = event.clipboardData.getData("text").replace(/\r?\n$/, "");
    if (!/[\t\n]/.test(text) || !event.target.matches("td input")) return;
    event.preventDefault();
    const pasted = text.split(/\r?\n/).flatMap((line, down) =>
      line.split("\t").map((value, right) => [inputAt(event.target, down, right), value]));
    if (pasted.some(([input]) => !input)) return alert("That block does not fit from this cell. Nothing was pasted.");
    for (const [input, value] of pasted) {
      input.value = value;
      input.dispatchEvent(new Event("input", { bubbles: true }));
    }
  });
}

// The button that publishes says what it would do with the time that is typed beside it.
function nameByTime(button) {
  const { effective, effective_time: clock } = button.form.elements;
  button.form.addEventListener("input", () => {
    if (!effective?.value) return void (button.textContent = "Publish now");
    const [year, month, day] = effective.value.split("-").map(Number);
    const isPast = `${effective.value}T${clock.value || "00:00"}` < button.dataset.rbNow;
    button.textContent = `${isPast ? "Publish from" : "Schedule for"} ${day} ${MONTHS[month - 1]} ${year}`;
  });
}

// A wide table opens on its first changed cell.
function showChange(box) {
  const cell = box.querySelector("td.changed");
  if (cell && !box.querySelector("[type=radio]")) box.scrollLeft += Math.max(cell.getBoundingClientRect().right - box.getBoundingClientRect().right + 8, 0);
}

// A menu opens toward the side that has room.
function keepOnScreen(list) {
  list.style.translate = "";
  const { left, right } = list.getBoundingClientRect();
  list.style.translate = `${Math.max(8 - left, 0) + Math.min(document.documentElement.clientWidth - 8 - right, 0)}px`;
}

document.addEventListener("toggle", ({ target }) => { if (target.matches(".rb-menu[open]")) keepOnScreen(target.lastElementChild); }, true);

htmx.onLoad((part) => {
  part.querySelectorAll("[data-rb-chart]").forEach(drawChart);
  part.querySelectorAll(".rb-scroll").forEach(showChange);
});

// A part of a page can ask to be the only one that is loaded again.
document.addEventListener("run-finished", ({ target }) => { if (!target.closest("[hx-trigger=run-finished]")) location.reload(); });

document.addEventListener("click", (event) => {
  document.querySelectorAll(".rb-menu[open]").forEach((menu) => { menu.open = menu.contains(event.target); });
  const button = event.target.closest("[data-rb-open], [data-rb-close], [data-rb-confirm], [data-rb-print]");
  if (!button) return;
  const { rbOpen, rbClose, rbConfirm, rbPrint } = button.dataset;
  if (rbOpen) document.getElementById(rbOpen).showModal();
  if (rbClose !== undefined) button.closest("dialog").close();
  if (rbPrint !== undefined) print();
  if (rbConfirm && !confirm(rbConfirm)) event.preventDefault();
});

// Unfold's script takes every file input for its own widget, and fails on a plain one.
document.addEventListener("change", (event) => { if (event.target.matches(".rb [type=file]")) event.stopPropagation(); }, true);

document.addEventListener("DOMContentLoaded", () => {
  document.querySelectorAll("[data-rb-now]").forEach(nameByTime);
  document.querySelectorAll("[data-rb-grid]").forEach(enhanceGrid);
});
