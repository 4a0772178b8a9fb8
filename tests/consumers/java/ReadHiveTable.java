import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.ObjectMapper;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import org.antlr.runtime.tree.Tree;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.hive.ql.parse.BaseSemanticAnalyzer;
import org.apache.hadoop.hive.ql.parse.HiveParser;
import org.apache.hadoop.hive.ql.parse.ParseDriver;
import org.apache.hadoop.hive.serde2.AbstractSerDe;
import org.apache.hadoop.hive.serde2.objectinspector.StructObjectInspector;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.mapred.JobConf;
import org.apache.hadoop.mapred.Reporter;
import org.apache.hadoop.mapred.TextInputFormat;

/** Parses the CREATE EXTERNAL TABLE on stdin, and prints that table's columns and rows as JSON. */
public class ReadHiveTable {
  public static void main(String[] arguments) throws Exception {
    var job = new JobConf();
    String sql = new String(System.in.readAllBytes(), UTF_8);
    Tree statement = new ParseDriver().parse(sql, job).getTree();

    var properties = new Properties();
    for (Tree property : find(statement, HiveParser.TOK_TABLEPROPERTY)) {
      properties.put(literal(property.getChild(0)), literal(property.getChild(1)));
    }
    var names = new ArrayList<String>();
    var types = new ArrayList<String>();
    for (Tree column : find(statement, HiveParser.TOK_TABCOL)) {
      names.add(column.getChild(0).getText());
      types.add(column.getChild(1).getText().replace("TOK_", "").toLowerCase());
    }
    properties.put("columns", String.join(",", names));
    properties.put("columns.types", String.join(":", types));

    var serDeClass = Class.forName(clause(statement, HiveParser.TOK_SERDENAME));
    var serDe = (AbstractSerDe) serDeClass.getConstructor().newInstance();
    serDe.initialize(job, properties, null);
    TextInputFormat.setInputPaths(job, new Path(clause(statement, HiveParser.TOK_TABLELOCATION)));
    var table = Map.of("columns", serDe.getColumnNames(), "rows", rows(job, serDe));
    new ObjectMapper().writeValue(System.out, table);
  }

  static List<List<String>> rows(JobConf job, AbstractSerDe serDe) throws Exception {
    var inspector = (StructObjectInspector) serDe.getObjectInspector();
    var format = new TextInputFormat();
    format.configure(job);
    var rows = new ArrayList<List<String>>();
    for (var split : format.getSplits(job, 1)) {
      try (var reader = format.getRecordReader(split, job, Reporter.NULL)) {
        var line = new Text();
        while (reader.next(reader.createKey(), line)) {
          var cells = inspector.getStructFieldsDataAsList(serDe.deserialize(line));
          rows.add(cells.stream().map(cell -> cell == null ? null : cell.toString()).toList());
        }
      }
    }
    return rows;
  }

  static List<Tree> find(Tree tree, int type) {
    var found = new ArrayList<Tree>();
    if (tree.getType() == type) {
      found.add(tree);
    }
    for (int child = 0; child < tree.getChildCount(); child++) {
      found.addAll(find(tree.getChild(child), type));
    }
    return found;
  }

  static String clause(Tree statement, int type) {
    return literal(find(statement, type).get(0).getChild(0));
  }

  static String literal(Tree quoted) {
    return BaseSemanticAnalyzer.unescapeSQLString(quoted.getText());
  }
}
