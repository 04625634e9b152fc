// Opens graph files with Gephi's importer and its default settings. For each FILE it writes
// FILE.json, and unless the first argument is `counts`, Preview's renderings FILE.PRESET.svg.

import com.google.gson.GsonBuilder;
import org.gephi.graph.api.Edge;
import org.gephi.graph.api.Element;
import org.gephi.graph.api.ElementProperties;
import org.gephi.graph.api.GraphController;
import org.gephi.graph.api.GraphModel;
import org.gephi.graph.api.Interval;
import org.gephi.graph.api.Node;
import org.gephi.io.exporter.api.ExportController;
import org.gephi.io.importer.api.ImportController;
import org.gephi.io.processor.plugin.DefaultProcessor;
import org.gephi.preview.api.PreviewController;
import org.gephi.preview.api.PreviewPreset;
import org.gephi.preview.api.PreviewProperty;
import org.gephi.preview.presets.DefaultPreset;
import org.gephi.preview.presets.DefaultStraight;
import org.gephi.preview.types.EdgeColor;
import org.gephi.project.api.ProjectController;
import org.openide.util.Lookup;

static final long DAY_MILLISECONDS = 86_400_000;

<T> T getService(Class<T> type) {
    return Lookup.getDefault().lookup(type);
}

/** Imports {@code file} into a new workspace, and returns the importer's messages. */
List<String> importFile(File file) throws IOException {
    var projects = getService(ProjectController.class);
    projects.newProject();
    var importer = getService(ImportController.class);
    var container = importer.importFile(file);
    var processor = new DefaultProcessor();
    importer.process(container, processor, projects.getCurrentWorkspace());
    return Stream.of(container.getReport(), processor.getReport())
            .flatMap(report -> report.getIssuesList(100).stream())
            .map(issue -> issue.getLevel() + ": " + issue.getMessage())
            .toList();
}

Map<String, Object> describeElement(Element element) {
    var values = new TreeMap<String, Object>();
    for (var column : element.getAttributeColumns()) {
        if (!column.isDynamic()) {
            values.put(column.getId(), element.getAttribute(column));
        }
    }
    values.put("color", "#%06x".formatted(((ElementProperties) element).getRGBA() & 0xffffff));
    switch (element) {
        case Node node -> values.putAll(Map.of("x", node.x(), "y", node.y(), "size", node.size()));
        case Edge edge -> values.putAll(
                Map.of("source", edge.getSource().getId(), "target", edge.getTarget().getId()));
        default -> throw new IllegalArgumentException("unknown element: " + element);
    }
    return values;
}

/** Returns, for each day, the {@code posts_in_step} of the edges that the time index has. */
Map<String, Map<String, Object>> describeTimeline(GraphModel model) {
    var days = new TreeMap<String, Map<String, Object>>();
    var bounds = model.getTimeBounds();
    for (long start = (long) bounds.getLow(); start <= bounds.getHigh(); start += DAY_MILLISECONDS) {
        var interval = new Interval(start, start + DAY_MILLISECONDS - 1);
        var view = model.createView();
        model.setTimeInterval(view, interval);
        var postCounts = new TreeMap<String, Object>();
        for (var edge : model.getEdgeTimeIndex().get(interval)) {
            postCounts.put(edge.getLabel(), edge.getAttribute("posts_in_step", view));
        }
        days.put(Instant.ofEpochMilli(start).toString(), postCounts);
    }
    return days;
}

void renderPreview(String path, PreviewPreset preset, Map<String, Object> overrides) throws IOException {
    var properties = getService(PreviewController.class).getModel().getProperties();
    properties.applyPreset(preset);
    overrides.forEach(properties::putValue);
    getService(ExportController.class).exportFile(new File(path + ".svg"));
}

void main(String[] arguments) throws IOException {
    for (var path : Arrays.copyOfRange(arguments, 1, arguments.length)) {
        var report = new TreeMap<String, Object>();
        report.put("messages", importFile(new File(path)));
        var model = getService(GraphController.class).getGraphModel();
        var graph = model.getGraph();
        report.put("node_count", graph.getNodeCount());
        report.put("edge_count", graph.getEdgeCount());
        report.put("edge_type_count", model.getEdgeTypeCount());
        if (!arguments[0].equals("counts")) {
            report.put("nodes", Stream.of(graph.getNodes().toArray()).map(this::describeElement).toList());
            report.put("edges", Stream.of(graph.getEdges().toArray()).map(this::describeElement).toList());
            report.put("timeline", model.isDynamic() ? describeTimeline(model) : null);
            renderPreview(path + ".default", new DefaultPreset(), Map.of());
            renderPreview(path + ".straight", new DefaultStraight(), Map.of());
            renderPreview(path + ".original", new DefaultPreset(),
                    Map.of(PreviewProperty.EDGE_COLOR, new EdgeColor(EdgeColor.Mode.ORIGINAL)));
        }
        Files.writeString(Path.of(path + ".json"), new GsonBuilder().create().toJson(report));
    }
    System.exit(0); // Gephi leaves non-daemon threads.
}
