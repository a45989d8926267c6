// Not deferred, or the page would first be painted in the other theme.
document.documentElement.dataset.theme = localStorage.getItem("theme") ?? "";
