import hex.genmodel.MojoModel;
import hex.genmodel.PredictContributions;
import hex.genmodel.PredictContributionsFactory;
import hex.genmodel.easy.EasyPredictModelWrapper;
import hex.genmodel.easy.RowData;
import hex.genmodel.easy.prediction.AnomalyDetectionPrediction;
import hex.genmodel.easy.prediction.BinomialModelPrediction;
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.nio.ByteBuffer;
import java.nio.DoubleBuffer;
import java.nio.file.Files;
import java.nio.file.Path;

/**
 * Scores rows with H2O's own library, and prints the processor seconds of the fastest pass.
 * Arguments: MODEL.zip ROWS PREDICTIONS PASSES score0|easy|explain. Both files hold big-endian doubles, row after row.
 */
public class Genmodel {
    interface Way {
        double[] answer(int row) throws Exception;
    }

    static Way way(String name, MojoModel model, double[][] rows) {
        if (name.equals("score0")) {
            double[][] predictions = new double[rows.length][model.getPredsSize()];
            return row -> model.score0(rows[row], predictions[row]);
        }
        if (name.equals("explain")) {
            PredictContributions explainer = ((PredictContributionsFactory) model).makeContributionsPredictor();
            return row -> {
                float[] contributions = explainer.calculateContributions(rows[row]);
                double[] answer = new double[contributions.length];
                for (int at = 0; at < answer.length; at++) answer[at] = contributions[at];
                return answer;
            };
        }
        EasyPredictModelWrapper wrapper = new EasyPredictModelWrapper(model);
        RowData[] named = new RowData[rows.length];
        for (int row = 0; row < rows.length; row++) named[row] = named(model, rows[row]);
        return row -> {
            Object answer = wrapper.predict(named[row]);
            if (answer instanceof BinomialModelPrediction) return ((BinomialModelPrediction) answer).classProbabilities;
            return new double[] {((AnomalyDetectionPrediction) answer).score};
        };
    }

    static RowData named(MojoModel model, double[] values) {
        RowData row = new RowData();
        for (int at = 0; at < values.length; at++) {
            if (Double.isNaN(values[at])) continue;
            String[] levels = model.getDomainValues(at);
            row.put(model.getNames()[at], levels == null ? (Object) values[at] : levels[(int) values[at]]);
        }
        return row;
    }

    public static void main(String[] arguments) throws Exception {
        MojoModel model = MojoModel.load(arguments[0], arguments[4].equals("explain"));
        DoubleBuffer input = ByteBuffer.wrap(Files.readAllBytes(Path.of(arguments[1]))).asDoubleBuffer();
        double[][] rows = new double[input.remaining() / model.nfeatures()][model.nfeatures()];
        for (double[] row : rows) input.get(row);
        Way way = way(arguments[4], model, rows);
        double[][] predictions = new double[rows.length][];

        ThreadMXBean clock = ManagementFactory.getThreadMXBean();
        long fastest = Long.MAX_VALUE;
        for (int pass = 0; pass < Integer.parseInt(arguments[3]); pass++) {
            long start = clock.getCurrentThreadCpuTime();
            for (int row = 0; row < rows.length; row++) predictions[row] = way.answer(row);
            fastest = Math.min(fastest, clock.getCurrentThreadCpuTime() - start);
        }

        ByteBuffer output = ByteBuffer.allocate(Double.BYTES * rows.length * predictions[0].length);
        for (double[] prediction : predictions) for (double value : prediction) output.putDouble(value);
        Files.write(Path.of(arguments[2]), output.array());
        System.out.println(fastest / 1e9);
    }
}
