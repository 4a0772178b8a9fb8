import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import org.apache.solr.client.solrj.SolrQuery;
import org.apache.solr.client.solrj.embedded.EmbeddedSolrServer;
import org.apache.solr.client.solrj.request.ContentStreamUpdateRequest;
import org.apache.solr.common.util.Utils;

/**
 * Takes a Solr home, a result file and XML update messages. Posts each message, and writes as JSON
 * the documents that the index holds after each. Solr's log may use stdout, hence the file.
 */
public class UpdateSolr {
  public static void main(String[] arguments) throws Exception {
    var states = new ArrayList<Object>();
    try (var solr = new EmbeddedSolrServer(Path.of(arguments[0]), "books")) {
      for (String message : Arrays.copyOfRange(arguments, 2, arguments.length)) {
        var update = new ContentStreamUpdateRequest("/update");
        update.addFile(Path.of(message).toFile(), "application/xml");
        update.process(solr);
        solr.commit();
        states.add(solr.query(new SolrQuery("*:*").setRows(10_000)).getResults());
      }
    }
    Files.write(Path.of(arguments[1]), Utils.toJSON(states));
  }
}
