import java.io.IOException;
import org.apache.hadoop.io.LongWritable;
import org.apache.hadoop.io.NullWritable;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.mapred.MapReduceBase;
import org.apache.hadoop.mapred.Mapper;
import org.apache.hadoop.mapred.OutputCollector;
import org.apache.hadoop.mapred.Reporter;
import org.json.XML;

/** The usual Java way, for a job whose record delimiter is a book's end tag. */
public class OrgJsonMapper extends MapReduceBase
    implements Mapper<LongWritable, Text, Text, NullWritable> {
  private final Text json = new Text();

  @Override
  public void map(
      LongWritable offset, Text chunk, OutputCollector<Text, NullWritable> out, Reporter reporter)
      throws IOException {
    String xml = chunk.toString();
    int start = xml.indexOf("<book ");
    if (start >= 0) {
      json.set(XML.toJSONObject(xml.substring(start) + "</book>").toString());
      out.collect(json, NullWritable.get());
    }
  }
}
