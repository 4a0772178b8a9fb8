import static java.nio.charset.StandardCharsets.UTF_8;

import org.json.JSONArray;
import org.json.XML;

/** Reads a JSON array of XML documents, and prints an array of what org.json makes of each. */
public class ConvertWithOrgJson {
  public static void main(String[] arguments) throws Exception {
    var converted = new JSONArray();
    for (Object document : new JSONArray(new String(System.in.readAllBytes(), UTF_8))) {
      converted.put(XML.toJSONObject((String) document));
    }
    System.out.write(converted.toString().getBytes(UTF_8));
    System.out.flush();
  }
}
