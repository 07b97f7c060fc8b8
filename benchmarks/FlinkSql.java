import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.table.api.TableEnvironment;

/** Runs a file of SQL statements on a Flink inside this process, with one thread for each operator chain. */
public class FlinkSql {
    public static void main(String[] arguments) throws Exception {
        Configuration settings = new Configuration();
        settings.setString("parallelism.default", "1");
        for (String name : new String[] {
            "rest.address", "rest.bind-address", "jobmanager.rpc.address", "jobmanager.bind-host",
            "taskmanager.host", "taskmanager.bind-host"
        }) {
            settings.setString(name, "127.0.0.1");
        }
        TableEnvironment tables = TableEnvironment.create(settings);
        for (String statement : Files.readString(Path.of(arguments[0])).split(";")) {
            tables.executeSql(statement).await();
        }
    }
}
