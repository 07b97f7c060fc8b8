import hex.genmodel.MojoModel;
import hex.genmodel.PredictContributions;
import hex.genmodel.PredictContributionsFactory;
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.nio.ByteBuffer;
import java.nio.DoubleBuffer;
import java.nio.file.Files;
import java.nio.file.Path;

/**
 * Scores rows with H2O's own library, and prints the processor seconds of the fastest pass.
 * Arguments: MODEL.zip ROWS PREDICTIONS PASSES score|explain. Both files hold big-endian doubles, row after row.
 */
public class Genmodel {
    public static void main(String[] arguments) throws Exception {
        MojoModel model = MojoModel.load(arguments[0], arguments[4].equals("explain"));
        DoubleBuffer input = ByteBuffer.wrap(Files.readAllBytes(Path.of(arguments[1]))).asDoubleBuffer();
        double[][] rows = new double[input.remaining() / model.nfeatures()][model.nfeatures()];
        for (double[] row : rows) input.get(row);
        PredictContributions explainer =
            arguments[4].equals("explain") ? ((PredictContributionsFactory) model).makeContributionsPredictor() : null;
        int width = explainer == null ? model.getPredsSize() : model.nfeatures() + 1;
        double[][] predictions = new double[rows.length][width];

        ThreadMXBean clock = ManagementFactory.getThreadMXBean();
        long fastest = Long.MAX_VALUE;
        for (int pass = 0; pass < Integer.parseInt(arguments[3]); pass++) {
            long start = clock.getCurrentThreadCpuTime();
            for (int row = 0; row < rows.length; row++) {
                if (explainer == null) {
                    model.score0(rows[row], predictions[row]);
                } else {
                    float[] contributions = explainer.calculateContributions(rows[row]);
                    for (int at = 0; at < width; at++) predictions[row][at] = contributions[at];
                }
            }
            fastest = Math.min(fastest, clock.getCurrentThreadCpuTime() - start);
        }

        ByteBuffer output = ByteBuffer.allocate(Double.BYTES * rows.length * width);
        for (double[] prediction : predictions) for (double value : prediction) output.putDouble(value);
        Files.write(Path.of(arguments[2]), output.array());
        System.out.println(fastest / 1e9);
    }
}
